// Reads the resource that a tool links to, and says plainly why it is no view, if it is not.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#ui-resource-format
import type { Client } from "../../../client.js";
import {
  isViewMediaType,
  VIEW_MEDIA_TYPE,
  VIEW_SCHEME,
} from "../../../extensions/apps/protocol.js";
import type { Resource } from "../../../protocol/types.js";
import { dig, objects, show } from "../../../transcript/json.js";
import { messageOf } from "../../../util/text.js";

/** A view's HTML, and its `_meta.ui` as the server sent it. */
export interface ViewResource {
  html: string;
  meta: unknown;
}

/** Reads a view afresh. If its content has no `_meta.ui`, that of its entry in `listed` counts. */
export async function readViewResource(
  client: Client,
  uri: string,
  listed: readonly Resource[],
): Promise<ViewResource> {
  const link = `The tool links to ${show(uri)}`;
  if (!uri.startsWith(VIEW_SCHEME))
    throw new Error(`${link}, but the URI of a view must begin with ${VIEW_SCHEME}.`);
  const result = await client.readResource(uri, { fresh: true }).catch((cause: unknown) => {
    throw new Error(`${link}, which cannot be read: ${messageOf(cause)}`, { cause });
  });
  const all = objects(result.contents);
  const contents = all.find((one) => one.uri === uri) ?? all[0];
  if (!contents) throw new Error(`${link}, which has no contents.`);
  const { mimeType, text, blob } = contents;
  if (!isViewMediaType(mimeType)) {
    const has = mimeType === undefined ? "no media type" : `the media type ${show(mimeType)}`;
    throw new Error(`${link}, which has ${has}. A view must have "${VIEW_MEDIA_TYPE}".`);
  }
  const html = typeof blob === "string" ? Buffer.from(blob, "base64").toString() : text;
  if (typeof html !== "string") throw new Error(`${link}, which has neither text nor a blob.`);
  const entry = listed.find((one) => one.uri === uri);
  return { html, meta: dig(contents, "_meta", "ui") ?? dig(entry, "_meta", "ui") };
}
