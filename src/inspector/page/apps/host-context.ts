// What the inspector tells a view about itself, and about the place in which the view is shown.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#host-context-in-mcpuiinitializeresult
import { APPS_VERSION } from "../../../extensions/apps/protocol.js";
import { writeJson, type JsonRecord } from "../../../transcript/json.js";
import { VERSION } from "../../../util/version.js";
import type { OpenedView } from "../../live/page-protocol.js";
import { pageState } from "../state.js";
import { DISPLAY_MODES, type DisplayMode } from "./shown-view.js";

/** The most pixels that a view can be high, when it is inline. */
export const MAX_VIEW_HEIGHT = 1200;

const HOST_INFO = { name: "tenon-inspect", version: VERSION };
const CONTENT_TYPES = { text: {}, image: {}, audio: {}, resource: {}, resourceLink: {} };

/** Returns the parts of the context that can change. A frame that is hidden has no dimensions. */
export function changingContext(frame: HTMLElement | undefined, mode: DisplayMode): JsonRecord {
  const { clientWidth: width = 0, clientHeight: height = 0 } = frame ?? {};
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const containerDimensions =
    mode === "inline" ? { width, maxHeight: MAX_VIEW_HEIGHT } : { width, height };
  return {
    theme: pageState().theme ?? (prefersDark ? "dark" : "light"),
    displayMode: mode,
    ...(width > 0 && { containerDimensions }),
  };
}

/** Returns the fields of a context that differ from those that the view was last told. */
export function contextChanges(told: JsonRecord, now: JsonRecord): JsonRecord | undefined {
  const changed = Object.entries(now).filter(
    ([name, value]) => writeJson(value) !== writeJson(told[name]),
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}

/** Returns the result of `ui/initialize`. */
export function viewInitializeResult({ tool, csp }: OpenedView, changing: JsonRecord): JsonRecord {
  return {
    protocolVersion: APPS_VERSION,
    hostInfo: HOST_INFO,
    hostCapabilities: {
      openLinks: {},
      serverTools: {},
      serverResources: {},
      logging: {},
      message: CONTENT_TYPES,
      updateModelContext: { ...CONTENT_TYPES, structuredContent: {} },
      sandbox: { permissions: {}, csp },
    },
    hostContext: {
      ...changing,
      toolInfo: { tool },
      availableDisplayModes: DISPLAY_MODES,
      locale: navigator.language,
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      userAgent: `${HOST_INFO.name}/${VERSION}`,
      platform: "web",
      deviceCapabilities: {
        touch: navigator.maxTouchPoints > 0,
        hover: matchMedia("(hover: hover)").matches,
      },
    },
  };
}
