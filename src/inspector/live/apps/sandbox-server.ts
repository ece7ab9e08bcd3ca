// Serves the sandbox of each view, on a loopback port of its own. This origin has no token and no
// API. It has two small documents for each open view, under a path that cannot be guessed:
//
// - The sandbox proxy, which the page frames. It passes messages on, and its policy lets its one
//   inner frame hold nothing but the second document. So a view cannot navigate away from its CSP.
// - The document into which the view's HTML is written. Its header has the view's CSP, and gives it
//   an opaque origin. So a view can reach neither the proxy, nor another view, nor any storage.
//
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#sandbox-proxy
import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { listenOnLoopback, type LoopbackServer } from "../../loopback.js";
import { pageAssets } from "../../page/assets.js";
import { cspHashOf } from "../../page/html.js";
import { VIEW_SANDBOX_FLAGS } from "../../page/sandbox/messages.js";
import { approveCsp, viewDirectives, type ApprovedCsp } from "./view-policy.js";

const PROXY_STYLE =
  ":root{color-scheme:light dark}html,body,iframe{display:block;width:100%;height:100%;margin:0;border:0}";
const HEADERS = {
  "cache-control": "no-store",
  "content-type": "text/html; charset=utf-8",
  // This asks the browser for a process apart from the page's, which a busy view then cannot stall.
  "origin-agent-cluster": "?1",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
};

interface SandboxDocument {
  html: string;
  directives: string[];
}

const NOT_FOUND: SandboxDocument = {
  html: "<!doctype html><title>No view</title>No view is open at this address.",
  directives: ["default-src 'none'", "sandbox"],
};

/** Where a page was served. Behind a forwarded port, its origin's port is not the one listened on. */
export interface PageAddress {
  origin: string;
  listeningPort: number;
}

/** The sandbox of one view. */
export interface ViewSandbox extends ApprovedCsp {
  /** The address of the sandbox proxy. */
  url: string;
  close(): void;
}

function portOf(origin: string): number {
  return Number(new URL(origin).port || 80);
}

/** The second origin. It starts to listen when the first view is opened. */
export class SandboxServer {
  readonly #documents = new Map<string, SandboxDocument>();
  #started: Promise<[LoopbackServer, { proxy: string; loader: string }]> | undefined;
  #isClosed = false;

  /** Makes a sandbox that only this page can frame, for a view that declares this `csp`. */
  async open(page: PageAddress, declaredCsp: unknown): Promise<ViewSandbox> {
    if (this.#isClosed) throw new Error("tenon inspect is stopping.");
    const [{ url: origin }, { proxy, loader }] = await (this.#started ??= this.#start());
    const ownPorts = [page.listeningPort, portOf(page.origin), portOf(origin)];
    const approved = approveCsp(declaredCsp, ownPorts);
    const path = `/${randomBytes(16).toString("hex")}`;
    const viewPath = `${path}/view`;
    this.#documents.set(path, {
      html: `<!doctype html><html lang="en" data-host="${page.origin}" data-view="${viewPath}"><title>Sandbox</title><style>${PROXY_STYLE}</style><body><script>${proxy}</script>`,
      directives: [
        "default-src 'none'",
        `script-src ${cspHashOf(proxy)}`,
        `style-src ${cspHashOf(PROXY_STYLE)}`,
        `frame-src ${origin}${viewPath}`,
        `frame-ancestors ${page.origin}`,
        "base-uri 'none'",
        "form-action 'none'",
      ],
    });
    this.#documents.set(viewPath, {
      html: `<!doctype html><title>View</title><script>${loader}</script>`,
      directives: [
        ...viewDirectives(approved.csp),
        `frame-ancestors ${page.origin} ${origin}`,
        `sandbox ${VIEW_SANDBOX_FLAGS}`,
      ],
    });
    const close = (): void => [path, viewPath].forEach((one) => this.#documents.delete(one));
    return { ...approved, url: origin + path, close };
  }

  /** Stops listening, if it has begun to. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#started)?.[0].close();
  }

  async #start(): Promise<[LoopbackServer, { proxy: string; loader: string }]> {
    try {
      const { sandbox } = await pageAssets();
      const listener = await listenOnLoopback(0, ({ method, url = "" }, response) =>
        serve(response, method === "GET" ? this.#documents.get(url) : undefined),
      );
      return [listener, sandbox];
    } catch (error) {
      this.#started = undefined;
      throw error;
    }
  }
}

function serve(response: ServerResponse, found: SandboxDocument | undefined): void {
  const { html, directives } = found ?? NOT_FOUND;
  const policy = { "content-security-policy": directives.join("; ") };
  response.writeHead(found ? 200 : 404, { ...HEADERS, ...policy }).end(html);
}
