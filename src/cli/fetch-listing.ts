import type { Client } from "../client.js";
import type { ServerListing } from "../diff/listing.js";
import { withoutOrigins } from "../extensions/apps/origin.js";
import { requestSkills } from "../extensions/skills/client.js";
import { SKILLS_EXTENSION } from "../extensions/skills/protocol.js";
import type { ToolFilter } from "../host/tool-filter.js";
import type { Tool } from "../protocol/types.js";
import { failedBy } from "../session/client/errors.js";
import type { RequestOptions } from "../session/client/options.js";
import { messageOf } from "../util/text.js";
import type { Redact } from "./connection.js";
import { printNote } from "./status.js";

/** Fetches the tools that a target allows, without what a gateway adds for the hosts of views. */
export async function fetchTools(
  client: Client,
  options: RequestOptions,
  allows: ToolFilter | undefined,
): Promise<Tool[]> {
  return withoutOrigins(await client.listTools(options)).filter(
    ({ name }) => allows?.(name) ?? true,
  );
}

/** Fetches the lists. Only that of the tools is needed, and another that fails is noted. */
export async function fetchListing(
  client: Client,
  options: RequestOptions,
  allows: ToolFilter | undefined,
  redact: Redact,
): Promise<ServerListing> {
  const errors: Record<string, string> = {};
  const orNone = <T>(field: string, listing: Promise<T[]>): Promise<T[]> =>
    listing.catch((error: unknown) => {
      if (options.signal?.aborted || failedBy(error, "closed")) throw error;
      errors[field] = redact(messageOf(error));
      printNote(`warning: Its ${field} could not be listed: ${errors[field]}`);
      return [];
    });
  const [tools, resources, resourceTemplates, prompts, skills] = await Promise.all([
    fetchTools(client, options, allows),
    orNone("resources", client.listResources(options)),
    orNone("resourceTemplates", client.listResourceTemplates(options)),
    orNone("prompts", client.listPrompts(options)),
    client.serverCapabilities.extensions?.[SKILLS_EXTENSION.id] &&
      orNone("skills", requestSkills(client.session, options)),
  ]);
  const { serverInfo: server = null, revision, serverCapabilities: capabilities } = client;
  const lists = { tools, resources, resourceTemplates, prompts, ...(skills && { skills }) };
  return {
    server,
    revision,
    capabilities,
    ...lists,
    ...(Object.keys(errors).length > 0 && { errors }),
    instructions: client.instructions ?? null,
  };
}
