// The outcomes that the model server's handlers return.

export const refusal = (code, message, data) => ({ refusal: { code, message, data } });
export const text = (text, more) => ({ content: [{ type: "text", text }], ...more });
export const failure = (reason) => text(reason, { isError: true });
