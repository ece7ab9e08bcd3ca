// The official clients behind one interface. Each speaks one era only: version 1 of the SDK the
// handshake era, and version 2 the stateless era.
import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import type { Stream } from "node:stream";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioTransport2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import type { Era } from "../drivers/messages.js";
import { STATELESS } from "./expected.js";

/** An HTTP endpoint, or the arguments and the environment with which to start Node. */
export type Endpoint = URL | { args: string[]; env: Record<string, string> };

interface CallOptions {
  signal?: AbortSignal;
  onprogress?: (progress: Record<string, unknown>) => void;
}

export interface OfficialClient {
  /** Emits `question` with an elicitation's parameters, and `updated` with a resource's URI. */
  events: EventEmitter;
  /** The standard error of the process that the client starts, if it starts one. */
  stderr: Stream | null;
  /** Connects, and fails unless the connection is in the client's era. */
  connect(): Promise<void>;
  call(name: string, args?: Record<string, unknown>, options?: CallOptions): Promise<unknown>;
  subscribe(uri: string): Promise<unknown>;
  /** The message that the SDK gives its exception for a JSON-RPC error. */
  messageOf(error: { code: number; message: string }): string;
  close(): Promise<void>;
}

export const ANSWER = { action: "accept", content: { guests: 4 } } as const;

const INFO = { name: "checks", version: "1.0.0" };
const capabilities = { elicitation: { form: {} } };
const STDIO = { command: process.execPath, stderr: "pipe" } as const;

function handshakeClient(endpoint: Endpoint): OfficialClient {
  const events = new EventEmitter();
  const client = new Client(INFO, { capabilities });
  client.setRequestHandler(types.ElicitRequestSchema, ({ params }) => {
    events.emit("question", params);
    return ANSWER;
  });
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, ({ params }) => {
    events.emit("updated", params.uri);
  });
  const transport: Transport =
    endpoint instanceof URL
      ? new StreamableHTTPClientTransport(endpoint)
      : new StdioClientTransport({ ...STDIO, ...endpoint });
  return {
    events,
    stderr: transport instanceof StdioClientTransport ? transport.stderr : null,
    async connect() {
      // This client tells the revision that its handshake settled on only to its transport.
      let revision: string | undefined;
      const setProtocolVersion = transport.setProtocolVersion?.bind(transport);
      transport.setProtocolVersion = (version) => {
        revision = version;
        setProtocolVersion?.(version);
      };
      await client.connect(transport);
      assert.ok(revision && revision < STATELESS, `The handshake settled on ${revision}.`);
    },
    call: (name, args = {}, options) =>
      client.callTool({ name, arguments: args }, undefined, options),
    subscribe: (uri) => client.subscribeResource({ uri }),
    messageOf: ({ code, message }) => `MCP error ${code}: ${message}`,
    close: () => transport.close(),
  };
}

function statelessClient(endpoint: Endpoint): OfficialClient {
  const events = new EventEmitter();
  const versionNegotiation = { mode: { pin: STATELESS } };
  const client = new v2.Client(INFO, { capabilities, versionNegotiation });
  client.setRequestHandler("elicitation/create", ({ params }) => {
    events.emit("question", params);
    return ANSWER;
  });
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => {
    events.emit("updated", params.uri);
  });
  const transport =
    endpoint instanceof URL
      ? new v2.StreamableHTTPClientTransport(endpoint)
      : new StdioTransport2({ ...STDIO, ...endpoint });
  return {
    events,
    stderr: transport instanceof StdioTransport2 ? transport.stderr : null,
    async connect() {
      await client.connect(transport);
      assert.equal(client.getNegotiatedProtocolVersion(), STATELESS);
    },
    call: (name, args = {}, options) => client.callTool({ name, arguments: args }, options),
    subscribe: (uri) => client.listen({ resourceSubscriptions: [uri] }),
    messageOf: ({ message }) => message,
    close: () => transport.close(),
  };
}

export const officialClient = (era: Era, endpoint: Endpoint): OfficialClient =>
  era === "handshake" ? handshakeClient(endpoint) : statelessClient(endpoint);
