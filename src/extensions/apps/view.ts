// The option `view` of a tool. It registers the view as a resource, and links the tool to it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#resource-discovery
import type { RequestContext, Visible } from "../../primitives/context.js";
import type { Registration } from "../../primitives/registry.js";
import type { BaseToolOptions, Schema } from "../../primitives/tools.js";
import type { PluggableServer } from "../../session/server/plugin.js";
import { isVisible } from "../../session/server/registry/visibility.js";
import { copyJson } from "../../util/json/stringify.js";
import { quote } from "../../util/text.js";
import { VIEW_MEDIA_TYPE, VIEW_SCHEME } from "./protocol.js";
import { appsForServer } from "./server.js";
import { validateViewOptions, type ViewOptions } from "./view-options.js";

type PlainOptions = BaseToolOptions<Schema>;

/** The value of a tool's option `view`. The function `view` makes one. */
export interface View<Locals = object> {
  readonly options: Readonly<ViewOptions<Locals>>;
  /** @internal Adds a tool with `add`, and its view with it. */
  attach(
    server: PluggableServer,
    tool: string,
    options: PlainOptions,
    add: (options: PlainOptions) => Registration,
  ): Registration;
}

/** A view's resource on one server. It lasts as long as a tool links to it. */
class ViewResource {
  /** The options of the tools that link to it. */
  readonly #tools = new Set<{ visible?: Visible }>();
  #registration: Registration | undefined;

  constructor(
    private readonly server: PluggableServer,
    readonly uri: string,
    readonly options: ViewOptions,
  ) {}

  get isRegistered(): boolean {
    return this.#tools.size > 0;
  }

  /** Counts a tool as linking to the view, until what this gives is removed. */
  link(tool: { visible?: Visible }): Registration {
    this.#register([...this.#tools, tool]);
    this.#tools.add(tool);
    return { remove: () => void (this.#tools.delete(tool) && this.#register([...this.#tools])) };
  }

  /** A view would give a hidden tool away, so it is there only for those who see one of its tools. */
  #register(tools: { visible?: Visible }[]): void {
    const { server, uri } = this;
    const { html, csp, permissions, domain, prefersBorder } = this.options;
    this.#registration?.remove();
    if (tools.length === 0) return;
    const visible = async (context: RequestContext): Promise<boolean> => {
      for (const tool of tools) if (await isVisible(tool, context, server.state)) return true;
      return false;
    };
    const read = async (context: RequestContext): Promise<string> => {
      const text: unknown = typeof html === "function" ? await html(context) : html;
      if (typeof text === "string") return text;
      throw new TypeError(`The "html" of the view ${uri} must give a string.`);
    };
    this.#registration = server.registry.addResource(
      uri,
      {
        mimeType: VIEW_MEDIA_TYPE,
        _meta: { ui: { csp, permissions, domain, prefersBorder } },
        visible: tools.every((tool) => tool.visible) ? visible : undefined,
      },
      (_, context) => read(context),
    );
  }
}

const resourcesOn = new WeakMap<PluggableServer, Set<ViewResource>>();

/** Gives the resource that a tool is to link to, unless the tool brings none and names none of ours. */
function resourceFor(
  server: PluggableServer,
  tool: string,
  options: ViewOptions,
): ViewResource | undefined {
  const known = resourcesOn.get(server) ?? new Set();
  resourcesOn.set(server, known);
  for (const one of known) {
    if (!one.isRegistered) known.delete(one);
    else if (options.html === undefined ? one.uri === options.uri : one.options === options)
      return one;
  }
  if (options.html === undefined) return undefined;
  const path = [server.state.info.name, tool].map(encodeURIComponent).join("/");
  const resource = new ViewResource(server, options.uri ?? VIEW_SCHEME + path, options);
  known.add(resource);
  return resource;
}

/**
 * Makes the option that gives a tool a view: a page that a host shows with the tool's result. Give
 * the same one to several tools, and they share the page. A client that shows no views gets the
 * result alone, and is not offered the tools that are only for views.
 *
 * @example
 * server.tool("forecast", { view: view({ html }) }, () => ({ celsius: 21 }));
 * server.tool("refresh", { view: view({ visibility: ["app"] }) }, () => ({ celsius: 22 }));
 */
export function view<Locals = object>(given: ViewOptions<Locals>): View<Locals> {
  validateViewOptions(given as ViewOptions);
  const options = { ...given } as ViewOptions;
  return {
    options: given,
    attach(server, tool, plain, add) {
      const resource = resourceFor(server, tool, options);
      const { uri: resourceUri = resource?.uri, visibility } = options;
      if (!resource && resourceUri !== undefined && !server.registry.matches(resourceUri))
        throw new Error(
          `Cannot register tool ${quote(tool)}: nothing is registered as ${quote(resourceUri)}. Give its view "html", or register that resource first.`,
        );
      const ui = { ...Object(plain._meta?.ui), ...copyJson({ resourceUri, visibility }) };
      const added = add({ ...plain, _meta: { ...plain._meta, ui } });
      try {
        const link = resource?.link({ visible: plain.visible });
        server.plug(appsForServer);
        return { remove: () => [added, link].forEach((one) => one?.remove()) };
      } catch (error) {
        added.remove();
        throw error;
      }
    },
  };
}
