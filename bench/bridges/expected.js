// What the server sends, and the checks therefore expect.
export const STATELESS = "2026-07-28";
export const RESOURCE = "check://resource";

export const ERROR = {
  code: 4090,
  message: "The seat is taken.",
  data: { seat: "14C", free: ["14A", "15C"], holder: null },
};

export const PROGRESS = [
  { progress: 1, total: 2, message: "Half is done." },
  { progress: 2, total: 2, message: "All is done." },
];

export const QUESTION = {
  message: "How many guests?",
  requestedSchema: {
    type: "object",
    properties: { guests: { type: "integer" } },
    required: ["guests"],
  },
};
