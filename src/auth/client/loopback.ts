// Receives the browser's redirect on a loopback port, for a program on the user's own machine.
// Spec: https://www.rfc-editor.org/rfc/rfc8252#section-7.3
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { abortable } from "../../util/async.js";
import { messageOf } from "../../util/text.js";
import { AuthError } from "../errors.js";

/** The means to show one login page to the user and to receive the redirect that follows. */
export interface Browser {
  redirectUri: string;
  /** Shows the user a URL, and returns the URL that the issuer redirected them to. */
  visit(url: URL, signal: AbortSignal): Promise<string | URL>;
  close?(): void;
}

const ANY_PORT = "http://127.0.0.1:0/callback";
const TIMEOUT_MINUTES = 10;
const OPENERS: Partial<Record<string, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/**
 * Prints a URL on standard error, and opens it with `BROWSER` or the system's opener. The URL does
 * not pass through a shell.
 */
export function openBrowser(url: URL): void {
  process.stderr.write(`To log in, open this address in a browser:\n\n  ${url.href}\n\n`);
  const { BROWSER } = process.env;
  const [command = "xdg-open", ...args] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? []);
  process
    .getBuiltinModule("node:child_process")
    .spawn(command, [...args, url.href], { stdio: "ignore", detached: true })
    // A machine may have no browser. The address has been printed, so the error is ignored.
    .on("error", () => {})
    .unref();
}

/** Listens at a URI, and returns the URI with the actual port filled in. */
async function listen(server: Server, uri: string): Promise<string> {
  const { hostname, port } = new URL(uri);
  const host = hostname === "localhost" ? "127.0.0.1" : hostname.replace(/[[\]]/g, "");
  await new Promise<void>((resolve, reject) => {
    server.once("error", reject).listen(Number(port || 80), host, resolve);
  }).catch((error: unknown) => {
    throw new AuthError("authorization", uri, `Cannot listen there: ${messageOf(error)}`);
  });
  return port === "0" ? uri.replace(":0", `:${(server.address() as AddressInfo).port}`) : uri;
}

/**
 * Listens for the redirect. It uses the `fixed` URI if there is one. Otherwise it tries the URI of
 * the `last` login, and then any free port.
 */
export async function loopbackBrowser(
  open: (url: URL) => unknown,
  { fixed, last }: { fixed?: string; last?: string },
): Promise<Browser> {
  const server = process.getBuiltinModule("node:http").createServer();
  const redirectUri = await listen(server, fixed ?? last ?? ANY_PORT).catch((error: unknown) => {
    if (fixed || !last) throw error;
    return listen(server, ANY_PORT);
  });
  const { origin, pathname } = new URL(redirectUri);
  let state: string | null = null;
  let onRedirect: (url: URL) => void;
  let timer: ReturnType<typeof setTimeout> | undefined;

  server.on("request", ({ url: target = "" }, response) => {
    const url = URL.canParse(origin + target) ? new URL(origin + target) : undefined;
    // Any page or program can reach this port, so only a request with the right state counts.
    const isExpected =
      state && url?.pathname === pathname && url.searchParams.get("state") === state;
    response.writeHead(isExpected ? 200 : 400, {
      "content-type": "text/plain; charset=utf-8",
      "cache-control": "no-store",
      connection: "close",
    });
    if (!isExpected)
      return void response.end("This is not the answer to the login that is under way.\n");
    response.on("close", () => onRedirect(url));
    response.end("You can close this page and return to the program.\n");
  });

  return {
    redirectUri,
    visit(url, signal) {
      state = url.searchParams.get("state");
      const redirected = new Promise<URL>((resolve, reject) => {
        const problem = `The browser did not come back within ${TIMEOUT_MINUTES} minutes.`;
        const onTimeout = (): void => reject(new AuthError("authorization", url, problem));
        timer = setTimeout(onTimeout, TIMEOUT_MINUTES * 60_000);
        onRedirect = resolve;
        Promise.resolve(open(url)).catch(reject);
      });
      return abortable(redirected, signal);
    },
    close() {
      clearTimeout(timer);
      server.close();
      server.closeAllConnections();
    },
  };
}
