// The script of the inner frame. It gets the view's HTML from the proxy, and writes it over its own
// document, which keeps the CSP of its HTTP header. It adds nothing to that HTML.
import { LOADER_READY, type SandboxReport } from "./messages.js";

/** A view that fails in a loop is reported only this often. */
const MAX_REPORTS = 100;

const { port1: port, port2: proxyPort } = new MessageChannel();
let reports = 0;

function report(what: SandboxReport): void {
  if (++reports <= MAX_REPORTS) port.postMessage(what);
}

port.onmessage = ({ data: html }: MessageEvent<string>) => {
  // Opening the document removes every listener, so these are added after it.
  document.open();
  addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) =>
    report({ kind: "blocked", directive: effectiveDirective, text: blockedURI }),
  );
  addEventListener("error", ({ message }) => report({ kind: "error", text: message }));
  addEventListener("unhandledrejection", ({ reason }) =>
    report({ kind: "error", text: String(reason) }),
  );
  document.write(html);
  document.close();
};
// While the parser is still at work on this document, it could not be opened again.
addEventListener("load", () => parent.postMessage({ method: LOADER_READY }, "*", [proxyPort]));
