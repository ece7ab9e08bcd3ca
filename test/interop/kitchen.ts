// What both sides of these tests offer and answer, whichever library they are built on.
export const LONG_WAIT = { timeout: 60_000 };
export const MENU = "kitchen://menu";
export const PHOTO = Uint8Array.of(0, 255, 128);

export const WEIGH = {
  description: "Weighs eggs.",
  inputSchema: {
    type: "object",
    properties: { eggs: { type: "integer" }, farm: { type: "string", "x-mcp-header": "Farm" } },
    required: ["eggs"],
  },
  outputSchema: { type: "object", properties: { grams: { type: "number" } }, required: ["grams"] },
};

export const NAME_IT = {
  messages: [{ role: "user", content: { type: "text", text: "Name a dish." } }],
  maxTokens: 10,
};
export const NAMED = { role: "assistant", model: "fixed", content: { type: "text", text: "Soup" } };
export const ROOTS = [{ uri: "file:///pantry", name: "pantry" }];
export const HOW_MANY = {
  message: "How many guests?",
  requestedSchema: { type: "object", properties: { guests: { type: "integer" } } },
};
export const GUESTS = { action: "accept", content: { guests: 4 } };

export const textOf = (result) => result.content.map((block) => block.text).join("\n");
