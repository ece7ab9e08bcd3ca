// Names from the protocol, and the outcomes that the model server's handlers return.

export const MODERN = "2026-07-28";
export const key = (name) => `io.modelcontextprotocol/${name}`;

export const refusal = (code, message, data) => ({ refusal: { code, message, data } });
export const text = (text, more) => ({ content: [{ type: "text", text }], ...more });
export const failure = (reason) => text(reason, { isError: true });
