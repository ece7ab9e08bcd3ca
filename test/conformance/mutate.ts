const STRANGERS = [undefined, null, true, 7, -1, 1.5, "text", [], [7], {}];

/** Every copy of a value in which one member, at any depth, is missing or of another kind. */
export function* mutants(value, path = "") {
  if (typeof value !== "object" || value === null) return;
  for (const [name, held] of Object.entries(value)) {
    const put = (other) =>
      JSON.parse(
        JSON.stringify(
          Array.isArray(value) ? value.with(Number(name), other) : { ...value, [name]: other },
        ),
      );
    for (const stranger of STRANGERS)
      yield [put(stranger), `${path}/${name} = ${JSON.stringify(stranger)}`];
    for (const [inner, what] of mutants(held, `${path}/${name}`)) yield [put(inner), what];
  }
}
