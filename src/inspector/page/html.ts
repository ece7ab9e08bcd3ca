import { constants } from "node:buffer";
import { createHash } from "node:crypto";
import type { Explanation } from "../explain/explanation.js";
import { pageAssets } from "./assets.js";

/** A server that the live page can show. */
export interface ServerChoice {
  /** Its name in a configuration. */
  name?: string;
  /** Its command or URL, without credentials. */
  title: string;
  /** Why it cannot be used. */
  error?: string;
}

/** The data embedded in a page. A saved page has an explanation, and a live one has servers. */
export interface PageData {
  title: string;
  explanation?: Explanation;
  servers?: ServerChoice[];
}

/** Returns the source with which a Content Security Policy allows one inline script or style. */
export function cspHashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** Yields the data as JSON for a script element, step by step, so that it is never held whole. */
function* dataParts({ title, explanation, servers }: PageData): Generator<string> {
  const json = (value: unknown): string => JSON.stringify(value).replaceAll("<", "\\u003c");
  if (!explanation) return yield json({ title, servers });
  const { steps, ...rest } = explanation;
  yield `{"title":${json(title)},"explanation":${json(rest).slice(0, -1)},"steps":[`;
  for (const [index, step] of steps.entries()) yield (index > 0 ? "," : "") + json(step);
  yield "]}}";
}

/** Throws if the data is longer than the longest string that a browser, like Node, can hold. */
function checkLength(data: PageData): void {
  let length = 0;
  for (const part of dataParts(data)) {
    if ((length += part.length) > constants.MAX_STRING_LENGTH)
      throw new Error("This transcript is too large for one page. Split it by lines.");
  }
}

function* embedData(head: string, data: PageData, tail: string): Generator<string> {
  yield head;
  yield* dataParts(data);
  yield tail;
}

/**
 * Renders a self-contained page, in parts. Its Content Security Policy lets no other script run,
 * and lets the page load nothing from elsewhere but the sandbox of a view.
 */
export async function renderPageParts(data: PageData): Promise<Iterable<string>> {
  checkLength(data);
  const { script, style } = await pageAssets();
  const policy = [
    "default-src 'none'",
    `script-src ${cspHashOf(script)}`,
    `style-src ${cspHashOf(style)}`,
    "img-src data:",
    "media-src data:",
    `connect-src ${data.explanation ? "'none'" : "'self'"}`,
    // The port of the views' sandbox is not known before the first view is opened.
    `frame-src ${data.explanation ? "'none'" : "http://127.0.0.1:*"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const head = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<link rel="icon" href="data:,">
<title>Tenon</title>
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript. "tenon explain FILE" tells the same in a terminal.</noscript>
<script type="application/json" id="data">`;
  const tail = `</script>
<script>${script}</script>
</body>
</html>
`;
  return embedData(head, data, tail);
}

/** Renders a self-contained page as one string. */
export async function renderPage(data: PageData): Promise<string> {
  return [...(await renderPageParts(data))].join("");
}
