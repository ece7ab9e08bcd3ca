// The names of the options that users give. They stand together, so that the error for an option
// which was given to the wrong object can say where it belongs.
import type { OptionNames } from "./options.js";

const ICONS = { icons: ["src", "mimeType", "sizes", "theme"] };

/** What every tool, resource and prompt may say about itself. */
export const DESCRIBED: OptionNames = ["name", "title", "description", ICONS, "_meta"];

const IMPLEMENTATION = ["name", "version", "title", "description", ICONS, "websiteUrl"];

/** Cache hints, as the option `cache`. */
export const CACHE_OPTION = { cache: ["ttlMs", "cacheScope"] };

/** Other servers and clients declare `tasks`, and a relay may pass on what they declare. */
const OPEN_CAPABILITIES = ["extensions", "experimental", "tasks"];

/** The options of `new Server`. The names in `limits` are checked where they are resolved. */
export const SERVER_OPTIONS: OptionNames = [
  ...IMPLEMENTATION,
  ...["instructions", "revisions", "pageSize", "secret", "store", "validator", "limits", "onError"],
  CACHE_OPTION,
  {
    capabilities: [
      { tools: ["listChanged"], prompts: ["listChanged"], resources: ["listChanged", "subscribe"] },
      ...["completions", "logging", ...OPEN_CAPABILITIES],
    ],
  },
];

/** The options of `nodeHandler` and `fetchHandler`. */
export const HANDLER_OPTIONS: OptionNames = [
  ...["auth", "allowedHosts", "allowedOrigins", "legacySse"],
  ...["keepAliveMs", "pollAfterMs", "onTraffic"],
];

/** The options of `serveHttp`. */
export const ENDPOINT_OPTIONS: OptionNames = [...HANDLER_OPTIONS, "port", "host", "path"];

/** The options of a client. */
export const CLIENT_OPTIONS: OptionNames = [
  ...IMPLEMENTATION,
  ...["revisions", "elicit", "sample", "roots", "methods", "tasks", "logLevel", "signal"],
  ...["onLog", "onListChanged", "onNotification", "onWarning", "onClose", "onTraffic"],
  ...["validator", "limits"],
  {
    capabilities: [
      { elicitation: ["form", "url"], sampling: ["tools", "context"], roots: ["listChanged"] },
      ...OPEN_CAPABILITIES,
    ],
  },
];

/** The options of one request. */
export const REQUEST_OPTIONS: OptionNames = [
  "signal",
  "onProgress",
  "timeoutMs",
  "meta",
  "repeatable",
  "fresh",
];

/** What names a server to start. */
export const STDIO_TARGET: OptionNames = ["command", "args", "env", "cwd", "onStderr"];

/** What names a server to reach. */
export const HTTP_TARGET: OptionNames = ["url", "headers", "auth", "fetch"];

/**
 * The options of a tool. Other servers list `execution` in their definitions, and it is ignored.
 */
export const TOOL_OPTIONS: OptionNames = [
  "inputSchema",
  "outputSchema",
  { annotations: ["title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"] },
  "confirm",
  "scopes",
  "timeoutMs",
  "view",
  "execution",
];

/** The options of a resource or a template. */
export const RESOURCE_OPTIONS: OptionNames = [
  "uri",
  "uriTemplate",
  "mimeType",
  "size",
  { annotations: ["audience", "priority", "lastModified"] },
  "list",
  "complete",
  CACHE_OPTION,
  "scopes",
];

/** The options of a prompt. */
export const PROMPT_OPTIONS: OptionNames = [
  { arguments: ["name", "title", "description", "required"] },
  "complete",
  "scopes",
];

/** The parameters of `context.elicit`. */
export const ELICIT_PARAMS: OptionNames = [
  "mode",
  "message",
  "requestedSchema",
  "url",
  "elicitationId",
  "_meta",
];

/** The parameters of `context.sample`. */
export const SAMPLE_PARAMS: OptionNames = [
  ...["messages", "maxTokens", "systemPrompt", "temperature", "stopSequences", "includeContext"],
  ...["metadata", "tools", "_meta"],
  {
    toolChoice: ["mode"],
    modelPreferences: ["hints", "costPriority", "speedPriority", "intelligencePriority"],
  },
];

/** The parameters of `client.complete`. */
export const COMPLETE_PARAMS: OptionNames = [
  { ref: ["type", "name", "title", "uri"], argument: ["name", "value"], context: ["arguments"] },
  "_meta",
];
