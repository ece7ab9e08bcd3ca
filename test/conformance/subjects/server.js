// A correct server that shares no code with the library or the checker, and can be given a fault.
import { features, LEVELS, refusal, TASKS } from "./features.js";

export const MODERN = "2026-07-28";
export const key = (name) => `io.modelcontextprotocol/${name}`;
const INFO = { name: "model", version: "1.0.0" };
const CACHED = /\/(list|read|discover)$/;
const KINDS = ["tools", "prompts", "resources"];

const isId = (id) => typeof id === "string" || Number.isInteger(id);
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const invalid = (code, id = null) => ({ jsonrpc: "2.0", id, error: { code, message: "Invalid" } });

function isSound(message) {
  if (!isObject(message) || message.jsonrpc !== "2.0") return false;
  if (!("method" in message)) return "result" in message || "error" in message;
  const { id, method, params = {} } = message;
  return typeof method === "string" && isObject(params) && (id === undefined || isId(id));
}

/**
 * Creates the model server. A fault may have any of these members:
 * - `omits` names a duty that the server neglects.
 * - `onReceive(text, send, peer)` sees each incoming line, and drops it by returning true.
 * - `onSend(message, request, peer)` changes an outgoing message in place, or returns the messages
 *   to send instead.
 */
export function modelServer(revisions, fault = {}) {
  const { omits } = fault;
  const old = revisions.filter((revision) => revision !== MODERN);
  const listeners = new Set();
  const handlers = features(omits, () => listeners.forEach((listener) => listener()));
  const capabilities = {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    logging: {},
    completions: {},
  };

  const sender = (write, request, peer) => (message) => {
    const copy = structuredClone(message);
    const changed = fault.onSend?.(copy, request ?? {}, peer);
    (Array.isArray(changed) ? changed : [copy]).forEach((one) => write(one));
  };

  function listen({ id, params, declared, notify, cancelled }) {
    const filter = params.notifications;
    if (filter.taskIds && !declared.extensions?.[TASKS])
      return handlers["tasks/get"]({ params, declared });
    const _meta = { [key("subscriptionId")]: id };
    notify("subscriptions/acknowledged", { _meta, notifications: filter });
    listeners.add(() => {
      if (cancelled()) return;
      for (const kind of KINDS) {
        if (filter[`${kind}ListChanged`] || omits === "filter")
          notify(`${kind}/list_changed`, { _meta });
      }
    });
    return { open: true };
  }

  function handshake({ method, params }, peer) {
    if (method === "initialize") {
      if (old.length === 0)
        return refusal(-32022, "Unsupported", {
          supported: revisions,
          requested: params.protocolVersion,
        });
      peer.revision = old.includes(params.protocolVersion) ? params.protocolVersion : old.at(-1);
      peer.declared = params.capabilities;
      const push = sender((message) => peer.push(message), undefined, peer);
      listeners.add(() => {
        const notify = (name, params) =>
          push({ jsonrpc: "2.0", method: `notifications/${name}`, params });
        for (const kind of KINDS) notify(`${kind}/list_changed`);
        if (peer.watched) notify("resources/updated", { uri: peer.watched });
      });
      return { protocolVersion: peer.revision, capabilities, serverInfo: INFO };
    }
    if (!peer.revision) return refusal(-32602, "Not initialized");
    if (method === "logging/setLevel") {
      if (!LEVELS.includes(params.level)) return refusal(-32602, "No such level");
      peer.level = params.level;
    } else if (method === "resources/subscribe") peer.watched = params.uri;
    else if (method === "resources/unsubscribe")
      peer.watched = omits === "unsubscribing" && peer.watched;
    else if (method !== "ping") return undefined;
    return {};
  }

  function terms({ method, params: { _meta = {} } }, call) {
    const [version, level] = [_meta[key("protocolVersion")], _meta[key("logLevel")]];
    if (omits !== "terms" && !(version && _meta[key("clientCapabilities")]))
      return refusal(-32602, "No terms");
    if (version !== MODERN && omits !== "version" && version) {
      return refusal(-32022, "Unsupported", { supported: revisions, requested: version });
    }
    if (level && !LEVELS.includes(level)) return refusal(-32602, "No such level");
    if (method === "subscriptions/listen") return listen(call);
    if (method !== "server/discover") return undefined;
    return {
      supportedVersions: revisions,
      capabilities: { ...capabilities, extensions: { [TASKS]: {} } },
    };
  }

  async function serve(request, peer, send, hungUp) {
    const { id, method, params } = request;
    const { progressToken, ...meta } = params._meta ?? {};
    const termed = Object.keys(meta).some((name) => name.startsWith(key("")));
    const stateless =
      method !== "initialize" && revisions.includes(MODERN) && (termed || !peer.revision);
    const level = () => (stateless ? meta[key("logLevel")] : (peer.level ?? "debug"));
    const notify = (name, params) =>
      send({ jsonrpc: "2.0", method: `notifications/${name}`, params });
    const call = {
      id,
      params,
      stateless,
      notify,
      revision: stateless ? MODERN : peer.revision,
      declared: (stateless ? meta[key("clientCapabilities")] : peer.declared) ?? {},
      cancelled: () => omits !== "cancelling" && (peer.cancelled.has(id) || hungUp()),
      progress: (progress) =>
        progressToken !== undefined && notify("progress", { progressToken, progress }),
      log(own) {
        const passes = omits === "levels" || LEVELS.indexOf(own) >= LEVELS.indexOf(level());
        if (level() ? passes : omits === "asking for logs")
          notify("message", { level: own, data: "x" });
      },
      request: (question) =>
        new Promise((resolve) => {
          const own = `question-${peer.questions.size}`;
          peer.questions.set(own, resolve);
          send({ jsonrpc: "2.0", id: own, ...question });
        }),
    };
    const known = Object.hasOwn(handlers, method) && (stateless || !method.startsWith("tasks/"));
    const outcome =
      (stateless ? terms(request, call) : handshake(request, peer)) ??
      (known ? await handlers[method](call) : refusal(-32601, "No such method"));
    if (outcome.open) return "open";
    if (call.cancelled()) return undefined;
    if (outcome.refusal) return send({ jsonrpc: "2.0", id, error: outcome.refusal });
    const marks = stateless && {
      resultType: "complete",
      _meta: { [key("serverInfo")]: INFO },
      ...(CACHED.test(method) && { ttlMs: 0, cacheScope: "public" }),
    };
    return send({ jsonrpc: "2.0", id, result: { ...marks, ...outcome } });
  }

  function take(message, peer, write, hungUp) {
    const request = isObject(message) ? { params: {}, ...message } : {};
    const send = sender(write, request, peer);
    if (!isSound(message)) return send(invalid(-32600, isId(request.id) ? request.id : null));
    if (!request.method) return peer.questions.get(request.id)?.();
    if ("id" in request) return serve(request, peer, send, hungUp);
    if (request.method === "notifications/cancelled") peer.cancelled.add(request.params.requestId);
    return undefined;
  }

  return {
    /** What the server remembers of one pipe or session. `push` sends outside any request. */
    peer: (push) => ({ push, cancelled: new Set(), questions: new Map() }),

    /** Takes a line or a body. Resolves when it is dealt with, to "open" if it stays open. */
    async receive(text, peer, write, hungUp = () => false) {
      if (fault.onReceive?.(text, write, peer)) return undefined;
      let value;
      try {
        value = JSON.parse(text);
      } catch {
        return sender(write, undefined, peer)(invalid(-32700));
      }
      const batch =
        Array.isArray(value) &&
        value.length > 0 &&
        (peer.revision === "2025-03-26" || omits === "refusing batches");
      if (!batch) return take(value, peer, write, hungUp);
      const replies = [];
      await Promise.all(
        value.map((one) => take(one, peer, (reply) => replies.push(reply), hungUp)),
      );
      return replies.length > 0 ? write(replies) : undefined;
    },
  };
}
