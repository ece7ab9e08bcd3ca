import {
  dig,
  objects,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../../transcript/json.js";
import { displayValue, formatDuration } from "../../explain/format.js";
import type { PageCall } from "../../live/page-protocol.js";
import { codeBlock } from "./code.js";
import { h, tag, type Child } from "./dom.js";

function media(mimeType: unknown, data: unknown): Child {
  const [, kind] = /^(image|audio)\/[\w.+-]+$/.exec(stringOrJson(mimeType)) ?? [];
  const src = `data:${stringOrJson(mimeType)};base64,${stringOrJson(data)}`;
  if (kind === "image") return h("img", { src, alt: "An image from the server" });
  if (kind === "audio") return h("audio", { src, controls: true });
  return h("p", "hint", `Bytes of type ${displayValue(mimeType ?? "unknown")}.`);
}

/** Renders a content block, or a resource's contents. */
export function blockView(block: JsonRecord): Child {
  const { text, data, blob, mimeType, resource } = block;
  if (typeof text === "string") return codeBlock(text);
  if (typeof (data ?? blob) === "string") return media(mimeType, data ?? blob);
  if (typeof dig(resource, "text") === "string") return codeBlock(String(dig(resource, "text")));
  return codeBlock(writeJson(block));
}

/** Renders the messages of a prompt or of a sampling request. */
export function messagesView(messages: unknown): Child {
  return objects(messages).map(({ role, content }) =>
    h("div", "", h("h3", "", displayValue(role)), objects([content].flat()).map(blockView)),
  );
}

/** Renders JSON that stays collapsed until the user opens it. */
export function collapsedJson(title: string, value: unknown): HTMLElement {
  const details = h("details", "more", h("summary", "", title));
  details.addEventListener("toggle", () => details.append(codeBlock(writeJson(value))), {
    once: true,
  });
  return details;
}

/** Renders a call's progress, or how it ended. */
export function outcomeView({ running, progress, result, error, ms }: PageCall): Child {
  if (running && result === undefined) {
    const bar = h("progress", { ariaLabel: "Progress" });
    const share = Number(displayValue(progress?.progress)) / Number(displayValue(progress?.total));
    if (Number.isFinite(share)) bar.value = share;
    const count = [progress?.progress, progress?.total]
      .map(displayValue)
      .filter(Boolean)
      .join(" of ");
    return [
      h("div", "buttons", bar, h("span", "hint", count)),
      progress?.message && h("p", "hint", displayValue(progress.message)),
    ];
  }
  if (error !== undefined) return h("p", "notice bad", error);
  if (result === undefined) return undefined;
  const verdict = dig(result, "isError")
    ? tag("tool error", "bad")
    : tag(running ? "following" : "done", "good");
  return [
    h("div", "buttons", verdict, ms !== undefined && h("span", "hint", formatDuration(ms))),
    objects(dig(result, "content") ?? dig(result, "contents")).map(blockView),
    messagesView(dig(result, "messages")),
    collapsedJson("The whole result", result),
  ];
}
