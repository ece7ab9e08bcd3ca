// Hands a tool's view to the application that embeds the host, with all that a view may do: read its
// own server's resources, and call those of that server's tools that are visible to it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#visibility
import { toolForView } from "../extensions/apps/origin.js";
import { viewUriOf } from "../extensions/apps/protocol.js";
import { errorResult } from "../primitives/tool-results.js";
import type { CallToolResult } from "../protocol/types.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote } from "../util/text.js";
import { guardedCall } from "./call.js";
import type { CatalogueTool, HostCatalogue } from "./catalogue.js";
import { catalogueName } from "./names.js";
import type { OpenCalls } from "./open-calls.js";
import { readCallOptions, type HostSettings, type ToolView } from "./options.js";

/** The views of a host's tools. `catalogue` has the tools that are visible to views. */
export class HostViews {
  constructor(
    readonly catalogue: HostCatalogue,
    private readonly settings: HostSettings,
    private readonly calls: OpenCalls,
  ) {}

  /** Tells the application of a call that has reached its server, if the tool has a view. */
  show({ upstream, tool }: CatalogueTool, args: JsonObject, result: CallToolResult): void {
    const { catalogue, settings, calls } = this;
    const uri = viewUriOf(tool.definition);
    if (uri === undefined) return;
    const view: ToolView = {
      ...structuredClone({ uri, tool, arguments: args, result }),
      async readResource(wanted, given) {
        const options = readCallOptions("readResource", given);
        return upstream.withClient((one) => one.readResource(wanted, options), options.signal);
      },
      async callTool(name, args, given) {
        const options = readCallOptions("callTool", given);
        return calls.run(options.signal, async (signal) => {
          const tools = (await catalogue.tools([upstream])).map((one) => one.tool.definition);
          const meant = toolForView(tools, tool.definition, name);
          if (!meant) return errorResult(`This view may call no tool named ${quote(name)}.`);
          const call = { name: catalogueName(upstream.name, meant.name), args };
          return guardedCall(catalogue, settings, call, { ...options, signal });
        });
      },
    };
    const deliver = async (): Promise<unknown> => settings.onView?.(view);
    deliver().catch((error: unknown) => settings.warn(`onView threw: ${messageOf(error)}`));
  }
}
