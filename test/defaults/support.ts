import { clientOf, mailbox, newServer, STATELESS, statelessMeta, textOf } from "../core/support.js";

export const ID = "1234567890123456789";

export const objectOf = (properties, more = {}) => ({ type: "object", properties, ...more });

/** A server with one tool, a client of it, and the errors that the server reported. */
export async function toolOf(options, handler, revision = STATELESS, clientOptions = {}) {
  const errors = [];
  const server = newServer({ onError: (error) => errors.push(error) });
  server.tool("subject", options, handler);
  const client = await clientOf(server, revision, clientOptions);
  return { server, client, errors, call: (args, more) => client.callTool("subject", args, more) };
}

/** What a handler is given for these arguments, or the text of their refusal. */
export async function received(inputSchema, args) {
  let given;
  const { call } = await toolOf({ inputSchema }, (value) => void (given = value));
  const result = await call(args);
  return result.isError ? textOf(result) : given;
}

/** Calls a tool with arguments that are JSON text, and gives the answer as text. */
export function callWithText(server, name, argumentsText) {
  const answers = mailbox();
  const connection = server.accept({ send: () => true, end: answers.put });
  const meta = JSON.stringify(statelessMeta());
  connection.receive(
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${argumentsText},"_meta":${meta}}}`,
  );
  return answers.next().finally(() => connection.close());
}
