// A body that a middleware has parsed went through `JSON.parse`, which rounds large numbers. Their
// digits cannot be had again, so such a message is refused rather than served on another value.
import { fieldName, isLargeNumber, pathTo } from "../json/values.js";

/** Why a parsed body cannot be trusted, if it cannot. */
export function flawOf(body: unknown): string | undefined {
  const path = pathTo(body, isLargeNumber);
  return (
    path &&
    `${fieldName(path)} is a number so large that the server's body parser may have changed it. ` +
      "Send it as a string, or have the server mount its MCP handler before express.json() or any other JSON parser"
  );
}
