// Decodes a message with an integer that is too long for a number, and encodes it again.
import { decode, encode } from "mcp-tenon/jsonrpc";

const message = decode('{"jsonrpc":"2.0","method":"add","params":[12345678901234567890]}');
console.log(JSON.stringify({ text: encode(message) }));
