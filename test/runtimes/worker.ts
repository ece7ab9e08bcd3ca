import { Validator } from "@cfworker/json-schema";
import { app } from "./app.js";

function validator(schema) {
  const compiled = new Validator(structuredClone(schema), "2020-12");
  return (value) => {
    const { valid, errors } = compiled.validate(value);
    return valid ? undefined : errors.map(({ error }) => error).join(" ");
  };
}

const handler = app(validator);
export default { fetch: handler };
