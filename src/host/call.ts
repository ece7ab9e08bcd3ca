// One tool call, from a model's words to a result. Each refusal says what to do next.
import { RpcError } from "../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../jsonrpc/json.js";
import { abortable } from "../primitives/async.js";
import { errorResult } from "../primitives/tool-results.js";
import type { CallToolResult } from "../protocol/model.js";
import { messageOf, plainLine, quote, suggest } from "../protocol/text.js";
import type { Client } from "../session/client/client.js";
import { failedBy } from "../session/client/errors.js";
import type { RequestOptions } from "../session/client/options.js";
import type { Catalogue, Found } from "./catalogue.js";
import { NotRunning } from "./member.js";
import { selects, type Settings } from "./options.js";
import { pinOf } from "./pins.js";

/** Why a call was not made, in words for the model. */
class Refusal extends Error {}

const UNCERTAIN = "It may or may not have taken effect. Check before you repeat a change.";

const notRunning = (server: string): string =>
  `The server ${quote(server)} is not running, so nothing was done. Try again later, or tell the user.`;

/** A copy, so that what is approved is what is sent. Some models write no arguments as "" or null. */
function readArguments(name: string, given: unknown): JsonObject {
  let args: unknown;
  try {
    args = JSON.parse(
      typeof given === "string" ? given.trim() || "{}" : JSON.stringify(given ?? {}),
    );
  } catch (error) {
    throw new Refusal(
      `The arguments are not valid JSON (${plainLine(messageOf(error))}). ` +
        `Call ${name} again with one complete JSON object.`,
    );
  }
  if (args === null || isObject(args)) return args ?? {};
  throw new Refusal(`The arguments must be one JSON object. Call ${name} again with named fields.`);
}

/** A tool that the allow-list leaves out is answered like one that does not exist. */
async function look(catalogue: Catalogue, name: string): Promise<Found> {
  const found = await catalogue.find(name);
  if (found && "difference" in found.tool) {
    throw new Refusal(
      `${name} was not run: its definition is not the one that was approved. ` +
        "Tell the user, who can review the change. Do not try again until then.",
    );
  }
  if (found) return found;
  const owner = catalogue.ownerOf(name) ?? catalogue.absentOwnerOf(name);
  if (owner) throw new Refusal(notRunning(owner.name));
  const tools = (await catalogue.all())
    .map(({ tool }) => tool)
    .filter((one) => !("approve" in one));
  const unprefixed = tools.filter(({ definition }) => definition.name === name);
  const names = (unprefixed.length > 0 ? unprefixed : tools).map((tool) => tool.name);
  const hint = unprefixed.length > 0 ? ` Did you mean ${names.map(quote).join(" or ")}?` : "";
  throw new Refusal(
    `There is no tool ${quote(name)}.${hint || suggest(name, names)} Use a name from your list of tools.`,
  );
}

/** A server's annotations play no part here: it could say anything. */
async function seekApproval(
  { tool }: Found,
  args: JsonObject,
  { approve, warn }: Settings,
  signal: AbortSignal,
): Promise<void> {
  if (!approve) {
    const trusted = `{ ${quote(tool.server)}: [${quote(tool.definition.name)}] }`;
    throw new Refusal(
      `${tool.name} was not run, as it needs the user's approval and this host cannot ask. ` +
        `To allow it, the host needs an approve callback, or the option trusted: ${trusted}.`,
    );
  }
  const ask = async (): Promise<unknown> =>
    approve({ ...structuredClone(tool), arguments: structuredClone(args), signal });
  const answer = await abortable(ask(), signal).catch((error: unknown) => {
    signal.throwIfAborted();
    warn(`The approve callback threw: ${messageOf(error)}`);
    throw new Refusal(`${tool.name} was not run, as the user could not be asked for approval.`);
  });
  if (answer === true) return;
  throw new Refusal(
    `The user did not approve, so ${tool.name} was not run. Do not try again unless they ask.`,
  );
}

/** What a crashed process wrote, and where a server lives, are for `status()` and not for a model. */
function explain(error: unknown, { member, tool }: Found): string {
  if (error instanceof Refusal) return error.message;
  if (error instanceof NotRunning) return notRunning(member.name);
  if (error instanceof RpcError) return `The server refused the call: ${error.message}`;
  const server = `The server ${quote(member.name)}`;
  if (failedBy(error, "closed")) return `${server} stopped during the call. ${UNCERTAIN}`;
  if (failedBy(error, "cancelled")) return `${server} cancelled the call. ${UNCERTAIN}`;
  member.report(error, `${tool.name} failed: `);
  if (failedBy(error, "timeout")) return `${server} did not answer in time. ${UNCERTAIN}`;
  if (failedBy(error, "invalid", "unsupported")) {
    // Some servers take their key as a part of the URL's path.
    return `${error.message.replace(/^https?:\/\/\S+/, () => server)} ${UNCERTAIN}`;
  }
  const status = failedBy(error, "http") && error.status;
  if (status === 401 || status === 403) {
    return `${server} did not accept this host's credentials, so nothing was done. Tell the user.`;
  }
  if (status === 429) return `${server} is busy, so nothing was done. Try again later.`;
  return `The call to the server ${quote(member.name)} broke off. ${UNCERTAIN}`;
}

/** Takes a call through the guards to its server. It rejects only when the signal aborts. */
export async function guardedCall(
  catalogue: Catalogue,
  settings: Settings,
  { name, args: given }: { name: string; args: unknown },
  options: RequestOptions & { signal: AbortSignal },
): Promise<CallToolResult> {
  const { signal } = options;
  try {
    const found = await abortable(look(catalogue, name), signal);
    const args = readArguments(name, given);
    const { member } = found;
    const { server, definition } = found.tool;
    const lookAgain = async (when: string): Promise<void> => {
      const { tool } = await abortable(look(catalogue, name), signal);
      if (pinOf(tool.definition).digest === pinOf(definition).digest) return;
      throw new Refusal(`${name} changed ${when}, and was not run. Try again.`);
    };
    if (!selects(settings.trusted ?? {}, server, definition.name)) {
      await seekApproval(found, args, settings, signal);
      // A person may take minutes, and their yes was for the tool that they were shown.
      await lookAgain("while the user was asked");
    }
    const { restarts } = member.status;
    const call = async (client: Client): Promise<CallToolResult> => {
      // The guards saw the list of the process that was lost, and this one may be a newer version.
      if (member.status.restarts !== restarts) await lookAgain("when its server restarted");
      return client.callTool(definition.name, args, options);
    };
    return await member.use(call, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return errorResult(explain(error, found));
    });
  } catch (error) {
    if (error instanceof Refusal) return errorResult(error.message);
    throw error;
  }
}
