// What an extension gets from a server that it is plugged into on first use.
import type { ListKind } from "../../protocol/types.js";
import type { ServerExtension } from "../extension.js";
import type { Outcome } from "../provider.js";
import type { ServerCall } from "./call.js";
import type { ListPart } from "./registry/lists.js";
import type { RegistryProvider } from "./registry/provider.js";
import type { ServerState } from "./state.js";

/** Makes an extension for one server. Each server that this one is mounted on gets one too. */
export type ServerPlugin<Made extends ServerExtension = ServerExtension> = (
  server: PluggableServer,
) => Made;

/** A server that is mounted on this one. Both ways to it lead through its middleware. */
export interface MountedServer {
  /** Has it serve a request. */
  serve(call: ServerCall): Outcome;
  /** Gives all of the list that a request asks for, or nothing if it turns the caller away. */
  list(call: ServerCall): Promise<ListPart<unknown>[]>;
}

/** A server, as its extensions see it. */
export interface PluggableServer {
  readonly state: ServerState;
  readonly registry: RegistryProvider;
  /** Gives the server's extension of this kind, which is made and plugged in the first time. */
  plug<Made extends ServerExtension>(plugin: ServerPlugin<Made>): Made;
  /** Gives the servers that are mounted on this one and have an extension. */
  mountedWith(id: string): MountedServer[];
  /** Gives what is registered under a name, here or on a mounted server, whoever may see it. */
  ownerOf(list: ListKind, name: string): object | undefined;
}
