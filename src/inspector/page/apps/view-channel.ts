// The transport between the page and one view: JSON-RPC over `postMessage`, through the sandbox
// proxy. It takes messages only from that proxy's window and origin, and has each one recorded.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#transport-layer
import {
  clip,
  dig,
  readJson,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../../transcript/json.js";
import type { OpenedView } from "../../live/page-protocol.js";
import { formatCount } from "../../explain/format.js";
import { PROXY_READY, RESOURCE_READY, SANDBOX_REPORT } from "../sandbox/messages.js";
import { FloodMeter } from "../sandbox/posted-messages.js";
import type { TrafficReporter } from "./traffic-reporter.js";

/** What a channel tells its owner. */
export interface ViewChannelListener {
  /** The proxy has been given the view's HTML. */
  loaded(): void;
  /** The view has sent something, which is not recorded yet. With a `flaw`, only its id is known. */
  received(message: unknown, text: string, flaw?: string): void;
  /** The sandbox reports what the CSP has blocked, or an error of the view's script. */
  reported(report: unknown): void;
  /** The view has flooded the page, or has tried to leave its frame. */
  stopped(reason: string): void;
}

/** The page's end of the way to a view. */
export class ViewChannel {
  /** The frame of the sandbox proxy, while it is on the page. */
  frame: HTMLIFrameElement | undefined;
  readonly #origin: string;
  readonly #meter = new FloodMeter();

  constructor(
    private readonly opened: OpenedView,
    private readonly reporter: TrafficReporter,
    private readonly listener: ViewChannelListener,
    signal: AbortSignal,
  ) {
    this.#origin = new URL(opened.url).origin;
    addEventListener("message", (event) => this.#receive(event), { signal });
  }

  /** Sends a message, and has it recorded. */
  send(message: JsonRecord): void {
    const text = writeJson({ jsonrpc: "2.0", ...message });
    this.reporter.report("host", text);
    this.post(text);
  }

  /** Sends a message that is recorded in another way. */
  post(text: string): void {
    this.frame?.contentWindow?.postMessage(JSON.parse(text), this.#origin);
  }

  #receive(event: MessageEvent<unknown>): void {
    if (event.source === window) return;
    if (event.source !== this.frame?.contentWindow || event.origin !== this.#origin) {
      // A view can post to the page directly. That is never read, but it can still be a flood.
      const flood = this.#meter.count(0);
      if (flood) this.listener.stopped(flood);
      return;
    }
    const text = writeJson(event.data);
    const message = readJson(text);
    const method = dig(message, "method");
    if (method === SANDBOX_REPORT) this.#takeReport(dig(message, "params"));
    else if (method === PROXY_READY) this.#load(text);
    else this.listener.received(message, text);
  }

  #takeReport(report: unknown): void {
    const [kind, text] = [dig(report, "kind"), clip(stringOrJson(dig(report, "text")), 300)];
    if (kind === "stopped") this.listener.stopped(text);
    else if (kind !== "withheld") this.listener.reported(report);
    else this.listener.received({ id: dig(report, "id") }, `(a message that ${text})`, text);
  }

  /** The transcript has the HTML already, as the result of `resources/read`. */
  #load(readyText: string): void {
    const { html, csp } = this.opened;
    const withHtml = (html: string): string =>
      writeJson({ jsonrpc: "2.0", method: RESOURCE_READY, params: { html, csp } });
    this.reporter.report("view", readyText);
    this.reporter.report("host", withHtml(`(${formatCount(html.length, "character")}, left out)`));
    this.post(withHtml(html));
    this.listener.loaded();
  }
}
