// The tools that samples/pins.json was written for, by a host of the first release.
export const PINNED_TOOLS = [
  { name: "add", description: "Adds.", inputSchema: { properties: { a: { type: "number" } } } },
  {
    name: "get",
    title: "Zoë's lookup",
    inputSchema: { properties: { id: { type: "integer", maximum: 9223372036854775807n } } },
    annotations: { readOnlyHint: true },
  },
];
