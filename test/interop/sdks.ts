// The official SDKs behind one shape: version 1 under four names, and version 2.
export const STATELESS = "2026-07-28";

function version1(version, folder, revision) {
  const load = (path) => import(`${folder}/${path}.js`);
  return {
    name: `sdk ${version}`,
    revision,
    transports: revision === "2024-11-05" ? ["stdio", "sse"] : ["stdio", "http", "sse"],
    client: (part) => load(`client/${part}`),
    server: (part) => load(`server/${part}`),
    types: () => load("types"),
  };
}

function version2(name, revision, mode, transports) {
  const load = (...parts) => import(["@modelcontextprotocol", ...parts].join("/"));
  return {
    name,
    revision,
    transports,
    mode,
    client: (part) => (part === "stdio" ? load("client", part) : load("client")),
    server: (part) => (part === "stdio" ? load("server", part) : load("server")),
  };
}

export const SDKS = [
  version1("1.0.4", "sdk-2024-11-05", "2024-11-05"),
  version1("1.12.3", "sdk-2025-03-26", "2025-03-26"),
  version1("1.17.5", "sdk-2025-06-18", "2025-06-18"),
  version1("1.32", "@modelcontextprotocol/sdk", "2025-11-25"),
  version2("2.6 with a handshake", "2025-11-25", "legacy", ["stdio", "http", "sse"]),
  version2("2.6, stateless", STATELESS, "auto", ["stdio", "http"]),
];

/** Version 2 names a method by its name, and version 1 by its schema. */
export async function methodNamer(sdk) {
  const schemas = Object.values((await sdk.types?.()) ?? {});
  return (method) => schemas.find((schema) => schema?.shape?.method?.value === method) ?? method;
}

/** The command that runs a TypeScript file of this folder. */
export const commandFor = (file, ...args) => ({
  command: process.execPath,
  args: ["--import", "tsx", `test/interop/${file}`, ...args],
});
