// Decides which URLs an OAuth client may fetch. During discovery a server names the URLs that its
// client goes on to request, so a public server could otherwise make the client reach into its own
// network. Every host falls into a zone, and a server may not name a host in a zone that is closer
// to the client than its own.
// Spec: https://www.rfc-editor.org/rfc/rfc9728#section-7.7
import { isLoopback } from "../util/http/loopback.js";

/** The network zones, from the farthest to the closest. Cloud metadata services are link-local. */
const ZONES = ["public", "private", "loopback", "link-local"] as const;
type Zone = (typeof ZONES)[number];

/** A function that returns the IP addresses of a host name. */
export type HostResolver = (name: string) => Promise<string[]>;

function zoneOfIpv4([a = 0, b = 0, c = 0]: number[]): Zone {
  if (a === 127 || a === 0) return "loopback";
  if (a === 169 && b === 254) return "link-local";
  const reserved =
    a === 10 ||
    (a === 100 && b >= 64 && b < 128) ||
    (a === 172 && b >= 16 && b < 32) ||
    (a === 192 && (b === 168 || (b === 0 && c === 0))) ||
    a >= 224;
  return reserved ? "private" : "public";
}

function zoneOfIpv6(address: string): Zone {
  const [head = [], tail = []] = address.split("::").map((half) => half.match(/\w+/g) ?? []);
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail].map(
    (group) => parseInt(group, 16),
  );
  const ipv4At = (at: number): Zone =>
    zoneOfIpv4(groups.slice(at, at + 2).flatMap((group) => [group >> 8, group & 0xff]));
  const [first = 0] = groups;
  // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them. So do `::` and `::1`.
  if (first === 0 || address.startsWith("64:ff9b::")) return ipv4At(6);
  if (first === 0x2002) return ipv4At(1);
  if (first >= 0xfe80 && first < 0xfec0) return "link-local";
  return first >= 0x2000 && first < 0x4000 ? "public" : "private";
}

/** `hostname` comes from the URL parser, which has already normalized octal and hex addresses. */
function zoneOf(hostname: string): Zone {
  if (hostname.startsWith("[")) return zoneOfIpv6(hostname.slice(1, -1));
  if (/^(\d+\.){3}\d+$/.test(hostname)) return zoneOfIpv4(hostname.split(".").map(Number));
  const labels = hostname.split(".").filter(Boolean);
  const last = labels.at(-1) ?? "";
  if (last === "localhost") return "loopback";
  return labels.length < 2 || ["local", "internal", "arpa"].includes(last) ? "private" : "public";
}

function zoneOfAddress(address: string): Zone {
  const host = address.includes(":") ? `[${address.replace(/%.*/, "")}]` : address;
  return zoneOf(new URL(`http://${host}`).hostname);
}

/** Looks a name up with the system's resolver. On a runtime without one, it finds no address. */
export async function resolveHostname(name: string): Promise<string[]> {
  const dns = globalThis.process?.getBuiltinModule?.("node:dns/promises");
  const found = await dns?.lookup(name, { all: true }).catch(() => []);
  return found?.map(({ address }) => address) ?? [];
}

/** Whether traffic to a URL is safe from eavesdropping: it uses HTTPS, or stays on loopback. */
export function isSecureUrl({ protocol, hostname }: URL): boolean {
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}

/** Validates the `trustedOrigins` option, and returns its origins in normal form. */
export function readTrustedOrigins(given: readonly string[] = []): string[] {
  return given.map((origin) => {
    if (/^https?:\/\//i.test(origin) && URL.canParse(origin)) return new URL(origin).origin;
    throw new TypeError(`A trusted origin looks like "https://sso.example", not "${origin}".`);
  });
}

/** What decides whether a URL that a peer has named may be fetched. */
export interface UrlPolicy {
  /**
   * The URLs that the user chose, whose origins are always allowed. The first is the server's: it
   * sets the closest zone that is allowed, and any port of its host may be used.
   */
  chosenUrls: readonly [URL, ...URL[]];
  /** Origins that are allowed in any zone, and without TLS. */
  trustedOrigins: readonly string[];
  /** Without a resolver, a host is judged by its name alone. */
  resolve: HostResolver | undefined;
}

const REMEDY =
  "If you trust it, put its origin in trustedOrigins (for the command line, TENON_TRUSTED_ORIGINS).";

/**
 * Returns the reason why a URL must not be used, or undefined if it may be. DNS rebinding does not
 * get round this check: the host that the name then leads to has no certificate for it.
 */
export async function findPolicyViolation(
  url: URL,
  policy: UrlPolicy,
): Promise<string | undefined> {
  const { chosenUrls, trustedOrigins, resolve } = policy;
  if (url.username || url.password) return "The URL holds a user name or password.";
  if (!/^https?:$/.test(url.protocol)) return "The URL is not HTTPS.";
  if (trustedOrigins.includes(url.origin)) return undefined;
  if (!isSecureUrl(url)) return `The URL is not HTTPS. ${REMEDY}`;
  if (
    chosenUrls[0].hostname === url.hostname ||
    chosenUrls.some(({ origin }) => origin === url.origin)
  )
    return undefined;
  // The server's own name is not resolved, because its owner could point it at any zone.
  const serverZone = zoneOf(chosenUrls[0].hostname);
  const isCloser = (zone: Zone): boolean => ZONES.indexOf(zone) > ZONES.indexOf(serverZone);
  const zoneByName = zoneOf(url.hostname);
  const zone = isCloser(zoneByName)
    ? zoneByName
    : (await resolve?.(url.hostname))?.map(zoneOfAddress).find(isCloser);
  return (
    zone && `That is a ${zone} address, and ${chosenUrls[0].host} may not send us there. ${REMEDY}`
  );
}
