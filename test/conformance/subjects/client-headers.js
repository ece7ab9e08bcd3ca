// The headers in which the model client repeats parts of a stateless request.

function encode(value) {
  const plain = !/[^ -~]|^ | $|^=\?base64\?.*\?=$/.test(value);
  return plain ? String(value) : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

/** Returns the marked parameters that a chain of `properties` leads to. */
function marksOf({ properties = {} }, path = []) {
  return Object.entries(properties).flatMap(([name, one]) => {
    const own = { header: one["x-mcp-header"], type: one.type, path: [...path, name] };
    return [...(own.header === undefined ? [] : [own]), ...marksOf(one, own.path)];
  });
}

/** Whether each of a tool's marks gives a header name of its own to a plain parameter. */
export function hasValidMarks({ inputSchema }, omits) {
  const marks = marksOf(inputSchema);
  const names = new Set(marks.map(({ header }) => header.toLowerCase()));
  const total = JSON.stringify(inputSchema).split('"x-mcp-header"').length - 1;
  return (
    (names.size === total || omits === "stray marks") &&
    marks.every(
      ({ header, type }) =>
        /^[\w-]+$/.test(header) && ["string", "integer", "boolean"].includes(type),
    )
  );
}

export function mirroredHeaders({ method, params }, tools, omits) {
  const tool = tools.find(({ name }) => name === params?.name);
  const marked = marksOf(tool?.inputSchema ?? {}).map(({ header, path }) => [
    `mcp-param-${header}`,
    path.reduce((value, name) => value?.[name], params.arguments),
  ]);
  const all = [["mcp-method", method], ["mcp-name", params?.name ?? params?.taskId], ...marked];
  const sent = all.filter(([, value]) =>
    omits === "falsy values" ? value : value !== undefined && value !== null,
  );
  return Object.fromEntries(sent.map(([name, value]) => [name, encode(value)]));
}
