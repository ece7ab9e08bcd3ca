// Starts `tenon inspect`, and returns a user who knows the parts of its page.
import { basename, dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { readTranscript } from "mcp-tenon/conformance";
import { onTestFinished } from "vitest";
import { listening } from "../../scripts/fixtures/processes.js";
import { browser, soon } from "./browser.js";
import { builtCli } from "./support.js";
import { userOf, WIDE } from "./user.js";

export const ITEM = ".pane:not([hidden]) .item[open]";
export const OUTCOME = `${ITEM} .outcome`;
export const NOTICES = ".notices";
export const GARDEN = {
  command: process.execPath,
  args: [resolve("test/inspector/servers/garden-server.js")],
};

const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Starts a command that prints a URL, and ends it with the test. */
export async function started(command) {
  const running = await listening(command);
  onTestFinished(async () => void (await running.stop()));
  return running;
}

function liveUserOf(page, mode) {
  const user = userOf(page, mode);
  const item = page.locator(ITEM);
  const entry = (name) =>
    page.locator(".pane:not([hidden]) .item > summary", {
      has: page.locator("b", { hasText: new RegExp(`^${literally(name)}$`) }),
    });

  /** Finds an input by its name, after the names of the groups around it, as in "place/city". */
  function field(path, within = item) {
    const names = path.split("/");
    const label = new RegExp(`^${literally(names.pop())}( \\D|$)`);
    const group = names.reduce((at, name) => at.getByRole("group", { name, exact: true }), within);
    return group.getByLabel(label).and(page.locator("textarea, select, input")).first();
  }
  /** Turns to the server or the conversation, if the screen shows only one of them at a time. */
  async function half(name) {
    const button = page.locator(".switcher [aria-pressed=false]:visible", { hasText: name });
    if (await button.count()) await user.activate(button);
  }
  async function open(name) {
    await half("Server");
    const summary = entry(name).first();
    await soon(() => summary.isVisible(), `${name} is listed`).toBe(true);
    if (!(await summary.evaluate((one) => one.parentElement.open))) await user.activate(summary);
  }
  async function fill(fields, within = item) {
    for (const [path, text] of Object.entries(fields)) await user.type(field(path, within), text);
  }
  const submit = () => user.activate(item.locator(".primary"));
  return {
    ...user,
    item,
    question: page.locator(".question"),
    entry,
    field,
    half,
    open,
    fill,
    submit,
    async tab(name) {
      await half("Server");
      await user.activate(page.locator(".server-panel .tabs button", { hasText: name }));
    },
    /** Opens the form of a tool, resource or prompt, fills it in and submits it. */
    async use(name, fields = {}) {
      await open(name);
      await fill(fields);
      await submit();
    },
    unfold: (title) => user.activate(page.locator("summary:visible", { hasText: title })),
    /** Returns the entries of the transcript that the page offers to save. */
    async recorded() {
      const address = await page.getByRole("link", { name: "Save" }).evaluate(({ href }) => href);
      return readTranscript(await (await fetch(address)).text()).entries;
    },
    /** Waits for a text in the conversation, and turns back to the server. */
    async conversationShows(selector, expected) {
      await half("Conversation");
      await user.shows(selector, expected);
      await half("Server");
    },
  };
}

/** Builds the command line and starts a browser, once for a test file. */
export function inspectors(options?) {
  const tenon = builtCli();
  const open = browser(options);
  const folder = dirname(tenon.command().args[0]);
  const builtPackage = {
    name: "built-package",
    setup: (bundler) =>
      bundler.onResolve({ filter: /^mcp-tenon/ }, ({ path }) => ({
        path: `./${path.split("/")[1] ?? "index"}.js`,
        external: true,
      })),
  };
  return {
    tenon,
    /** Runs `tenon inspect` with these words, and opens its page. */
    async inspect(words, mode = WIDE) {
      const inspector = await started(tenon.command("inspect", ...words));
      return { ...liveUserOf(await open(inspector.url, mode.viewport), mode), inspector };
    },
    /** Returns the command of a server in TypeScript. It uses the build, since tsx starts slowly. */
    async compiled(file, ...args) {
      const outfile = join(folder, basename(file).replace(/\.ts$/, ".js"));
      const options = { bundle: true, format: "esm", platform: "node", packages: "external" };
      await build({ ...options, entryPoints: [file], outfile, plugins: [builtPackage] });
      return { command: process.execPath, args: [outfile, ...args] };
    },
  };
}
