import { createHash } from "node:crypto";
import type { Story } from "../story/story.js";
import { pageAssets } from "./assets.js";

/** What a page starts from. Without a story it is live, and gets one from its server. */
export interface PageData {
  title: string;
  story?: Story;
}

function hashOf(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** The data as JSON for a script element. A browser, like Node, holds no longer string. */
function embedded(data: PageData): string {
  try {
    return JSON.stringify(data).replaceAll("<", "\\u003c");
  } catch (cause) {
    throw new Error("This transcript is too large for one page. Split it by lines.", { cause });
  }
}

/** One self-contained page. Its policy lets no other script run, and lets it load nothing. */
export async function pageOf(data: PageData): Promise<string> {
  const { script, style } = await pageAssets();
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    "media-src data:",
    `connect-src ${data.story ? "'none'" : "'self'"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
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
<script type="application/json" id="data">${embedded(data)}</script>
<script>${script}</script>
</body>
</html>
`;
}
