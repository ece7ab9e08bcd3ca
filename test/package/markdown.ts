import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Gives a page's text without its code blocks. */
export const readProse = (page: string) =>
  readFileSync(page, "utf8").replace(/^```[^]*?^```/gm, "");

/** Gives the anchors that GitHub makes of a page's headings. */
function anchorsOf(page: string) {
  return [...readProse(page).matchAll(/^#+ (.*)/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** Follows a page's relative links and images, and gives those whose file or heading is missing. */
export function brokenLinks(page: string) {
  const links = readProse(page).matchAll(/\]\((?!https?:)(([^)#]*)(?:#([^)]*))?)\)/g);
  return [...links].flatMap(([, link, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : [link];
  });
}
