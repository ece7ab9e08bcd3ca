// Runs one tool call: it finds the tool, reads the arguments, asks for approval and calls the
// server. A refusal is a result that tells the model what to do next.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools
import type { Client } from "../client.js";
import { errorResult } from "../primitives/tool-results.js";
import type { CallToolResult } from "../protocol/types.js";
import type { RequestOptions } from "../session/client/options.js";
import { abortable } from "../util/async.js";
import { stringifyJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote, suggest } from "../util/text.js";
import { readCallArguments, withModelNames, type UncheckedCall } from "./arguments.js";
import type { CallTurn } from "./call-order.js";
import type { CatalogueTool, HostCatalogue } from "./catalogue.js";
import { CallRefusedError, describeCallFailure, notRunningMessage } from "./failures.js";
import { isSelected, type HostSettings } from "./options.js";
import { pinOf } from "./pin-store.js";

const UNFINISHED =
  "The call was not run, as your message was cut off or stopped before it was complete. " +
  "Make the call again, with shorter arguments if they were long.";

/**
 * Finds a tool, or throws the reason why it cannot be called. A tool that the allow-list leaves
 * out, or that is hidden from models, gets the same answer as one that does not exist.
 */
async function findCallableTool(catalogue: HostCatalogue, name: string): Promise<CatalogueTool> {
  const found = await catalogue.findTool(name);
  if (found && "difference" in found.tool) {
    throw new CallRefusedError(
      `${name} was not run: its definition is not the one that was approved. ` +
        "Tell the user, who can review the change. Do not try again until then.",
    );
  }
  if (found) return found;
  const owner = catalogue.ownerOf(name) ?? catalogue.unavailableOwnerOf(name);
  if (owner?.status.state === "ready") {
    throw new CallRefusedError(
      `The server ${quote(owner.name)} does not list its tools now, so nothing was done. Tell the user.`,
    );
  }
  if (owner) throw new CallRefusedError(notRunningMessage(owner.name));
  const tools = (await catalogue.tools())
    .map(({ tool }) => tool)
    .filter((one) => !("approve" in one));
  const unprefixed = tools.filter(({ definition }) => definition.name === name);
  const names = (unprefixed.length > 0 ? unprefixed : tools).map((tool) => tool.name);
  const hint = unprefixed.length > 0 ? ` Did you mean ${names.map(quote).join(" or ")}?` : "";
  throw new CallRefusedError(
    `There is no tool ${quote(name)}.${hint || suggest(name, names)} Use a name from your list of tools.`,
  );
}

/**
 * Asks the user, and throws unless they approve. A tool's annotations, such as `readOnlyHint`, are
 * ignored, because a server could claim anything in them.
 */
async function requireApproval(
  { tool }: CatalogueTool,
  args: JsonObject,
  { approve, warn }: HostSettings,
  signal: AbortSignal,
): Promise<void> {
  if (!approve) {
    const trusted = `{ ${quote(tool.server)}: [${quote(tool.definition.name)}] }`;
    throw new CallRefusedError(
      `${tool.name} was not run, as it needs the user's approval and this host cannot ask. ` +
        `To allow it, the host needs an approve callback, or the option trusted: ${trusted}.`,
    );
  }
  const ask = async (): Promise<unknown> =>
    approve({
      ...structuredClone(tool),
      arguments: structuredClone(args),
      argumentsJson: stringifyJson(args),
      signal,
    });
  const answer = await abortable(ask(), signal).catch((error: unknown) => {
    signal.throwIfAborted();
    warn(`The approve callback threw: ${messageOf(error)}`);
    throw new CallRefusedError(
      `${tool.name} was not run, as the user could not be asked for approval.`,
    );
  });
  if (answer === true) return;
  throw new CallRefusedError(
    `The user did not approve, so ${tool.name} was not run. Do not try again unless they ask.`,
  );
}

function isTrusted({ tool }: CatalogueTool, { trusted = {} }: HostSettings): boolean {
  return isSelected(trusted, tool.server, tool.definition.name);
}

/**
 * Finds a tool, and waits until it may run. A server's `readOnlyHint` counts only for a tool that
 * the user trusts.
 */
async function findInTurn(
  find: () => Promise<CatalogueTool>,
  settings: HostSettings,
  turn: CallTurn | undefined,
): Promise<CatalogueTool> {
  const found = await find();
  if (found.tool.definition.annotations?.readOnlyHint === true && isTrusted(found, settings)) {
    turn?.share();
    return found;
  }
  // The tool may change or be withheld while the call waits.
  return (await turn?.waitToBeAlone()) ? find() : found;
}

/** What a call has to do with the rest of the host. */
export interface CallSurroundings {
  /** Its place among the other calls of a model's response. */
  turn?: CallTurn;
  /** Hears what came of a call that the guards have let through, before any of it is cut. */
  onResult?(found: CatalogueTool, args: JsonObject, result: CallToolResult): void;
}

/** Passes a call through the guards and on to its server. It rejects only if the signal aborts. */
export async function guardedCall(
  catalogue: HostCatalogue,
  settings: HostSettings,
  given: UncheckedCall,
  options: RequestOptions & { signal: AbortSignal },
  { turn, onResult }: CallSurroundings = {},
): Promise<CallToolResult> {
  const { signal } = options;
  const { name } = given;
  if (given.ending === "unfinished") return errorResult(UNFINISHED);
  try {
    const find = (): Promise<CatalogueTool> => abortable(findCallableTool(catalogue, name), signal);
    const found = await findInTurn(find, settings, turn);
    const { upstream } = found;
    const { definition } = found.tool;
    const read = readCallArguments(given, definition);
    const { args } = read;
    const requireUnchanged = async (when: string): Promise<void> => {
      const { tool } = await find();
      if (pinOf("tool", tool.definition).digest === pinOf("tool", definition).digest) return;
      throw new CallRefusedError(`${name} changed ${when}, and was not run. Try again.`);
    };
    if (!isTrusted(found, settings)) {
      await requireApproval(found, args, settings, signal);
      // The user may take minutes, and approved only the definition that they were shown.
      await requireUnchanged("while the user was asked");
    }
    const { restarts } = upstream.status;
    const call = async (client: Client): Promise<CallToolResult> => {
      // The server restarted after the guards ran, and it may now be a newer version.
      if (upstream.status.restarts !== restarts)
        await requireUnchanged("when its server restarted");
      return client.callTool(definition.name, args, options);
    };
    const result = await upstream.withClient(call, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return errorResult(describeCallFailure(error, found));
    });
    onResult?.(found, args, result);
    return withModelNames(result, read);
  } catch (error) {
    if (error instanceof CallRefusedError) return errorResult(error.message);
    throw error;
  }
}
