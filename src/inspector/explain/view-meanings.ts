// What each message between a view of MCP Apps and its host is for.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#communication-protocol
import { APPS_VERSION } from "../../extensions/apps/protocol.js";

/** The address of the spec of MCP Apps. */
export const APPS_SPEC = `https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/${APPS_VERSION}/apps.mdx`;

type ViewMeaning = [section: string, sent: string, answered?: string];

const STANDARD = "standard-mcp-messages";
const REQUESTS = "requests-view--host";
const NOTIFICATIONS = "notifications-host--view";

/** For each method: its section of the spec, the sentence for it, and the one for its result. */
export const VIEW_MEANINGS: ReadonlyMap<string, ViewMeaning> = new Map(
  Object.entries<ViewMeaning>({
    "ui/notifications/sandbox-proxy-ready": [
      "sandbox-proxy",
      "The sandbox, a frame on another origin than the host's, is ready to take the view.",
    ],
    "ui/notifications/sandbox-resource-ready": [
      "sandbox-proxy",
      "The host hands the view's HTML to the sandbox, which loads it under the view's CSP.",
    ],
    "ui/initialize": [
      "app-capabilities-in-uiinitialize",
      "The view opens its own handshake with the host, and says what it can do.",
      "The host says what it offers, and gives its context, such as the theme and the size.",
    ],
    "ui/notifications/initialized": [
      "sandbox-proxy",
      "The view is ready; until now the host was not allowed to send it anything.",
    ],
    "ui/notifications/tool-input-partial": [
      NOTIFICATIONS,
      "The host gives the view the arguments that the model has written so far.",
    ],
    "ui/notifications/tool-input": [
      NOTIFICATIONS,
      "The host gives the view the arguments with which its tool was called.",
    ],
    "ui/notifications/tool-result": [
      NOTIFICATIONS,
      "The host gives the view its tool's result to show, even if that reports an error.",
    ],
    "ui/notifications/tool-cancelled": [
      NOTIFICATIONS,
      "The call has ended without a result, so the view should stop waiting for one.",
    ],
    "ui/notifications/host-context-changed": [
      NOTIFICATIONS,
      "The host sends the parts of its context that have changed.",
    ],
    "ui/notifications/size-changed": [
      "container-dimensions",
      "The view says how large its content is, so that the host can fit the frame to it.",
    ],
    "ui/request-display-mode": [
      "display-modes",
      "The view asks to be shown in another way, such as on the full screen.",
      "The host names the mode that now holds, which need not be the one that was asked for.",
    ],
    "ui/open-link": [
      REQUESTS,
      "The view cannot leave its sandbox, so it asks the host to open a link.",
      "The host has opened the link.",
    ],
    "ui/message": [
      REQUESTS,
      "The view asks the host to say this in the chat, as if the user had.",
      "The host has taken the message.",
    ],
    "ui/update-model-context": [
      REQUESTS,
      "The view says what the model should know in later turns, in place of what it said before.",
      "The host has stored the context.",
    ],
    "ui/resource-teardown": [
      "4-cleanup",
      "The host is about to remove the view, and gives it a moment to finish.",
      "The view has finished, and can be removed.",
    ],
    "tools/call": [
      "visibility",
      "The view asks the host to call a tool, which must be of its own server and visible to apps.",
      "The host hands the tool's result to the view, and not to the model.",
    ],
    "resources/read": [
      STANDARD,
      "The view asks the host to read a resource from the server.",
      "The host hands the content to the view.",
    ],
    "notifications/message": [STANDARD, "The view sends a log message to the host."],
    "notifications/cancelled": [STANDARD, "The view gives up on a request, and is owed no answer."],
    ping: [
      STANDARD,
      "One side checks that the other is still there.",
      "It is: an empty result says so.",
    ],
  }),
);
