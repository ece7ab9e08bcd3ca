// One tool call, from a model's words to a result. Each refusal says what to do next.
import type { Client } from "../client.js";
import { errorResult } from "../primitives/tool-results.js";
import type { CallToolResult } from "../protocol/types.js";
import type { RequestOptions } from "../session/client/options.js";
import { abortable } from "../util/async.js";
import { stringify } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote, suggest } from "../util/text.js";
import { readArguments, type GivenCall } from "./arguments.js";
import type { Catalogue, Found } from "./catalogue.js";
import { explain, notRunning, Refusal } from "./failures.js";
import { selects, type Settings } from "./options.js";
import { pinOf } from "./pins.js";

const UNFINISHED =
  "The call was not run, as your message was cut off or stopped before it was complete. " +
  "Make the call again, with shorter arguments if they were long.";

/** A tool that the allow-list leaves out, or that is not for a model, is answered like one that does not exist. */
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
  if (owner?.status.state === "ready") {
    throw new Refusal(
      `The server ${quote(owner.name)} does not list its tools now, so nothing was done. Tell the user.`,
    );
  }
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
    approve({
      ...structuredClone(tool),
      arguments: structuredClone(args),
      argumentsJson: stringify(args),
      signal,
    });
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

/** Takes a call through the guards to its server. It rejects only when the signal aborts. */
export async function guardedCall(
  catalogue: Catalogue,
  settings: Settings,
  given: GivenCall,
  options: RequestOptions & { signal: AbortSignal },
): Promise<CallToolResult> {
  const { signal } = options;
  const { name } = given;
  if (given.ending === "unfinished") return errorResult(UNFINISHED);
  try {
    const found = await abortable(look(catalogue, name), signal);
    const args = readArguments(given, found.tool.definition);
    const { member } = found;
    const { server, definition } = found.tool;
    const lookAgain = async (when: string): Promise<void> => {
      const { tool } = await abortable(look(catalogue, name), signal);
      if (pinOf("tool", tool.definition).digest === pinOf("tool", definition).digest) return;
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
