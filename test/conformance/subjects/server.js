// A correct server that shares no code with the library or the checker, and can be given a fault.
import { EventEmitter } from "node:events";
import { withApps } from "./apps.js";
import { features, LEVELS, TASKS, UPDATED_URIS } from "./features.js";
import { key, MODERN, refusal } from "./protocol.js";
import { isObject } from "./schema.js";
import { SKILLS, withSkills } from "./skills.js";

const INFO = { name: "model", version: "1.0.0" };
const CACHED = /(\/list|resources\/read|\/discover|skills\/get)$/;
const KINDS = ["tools", "prompts", "resources"];

const isId = (id) => typeof id === "string" || Number.isInteger(id);
const invalid = (code, id = null) => ({ jsonrpc: "2.0", id, error: { code, message: "Invalid" } });

function isSound(message) {
  if (!isObject(message) || message.jsonrpc !== "2.0") return false;
  if (!("method" in message)) return "result" in message || "error" in message;
  const { id, method, params = {} } = message;
  return typeof method === "string" && isObject(params) && (id === undefined || isId(id));
}

/**
 * Creates the model server. A fault may have any of these members:
 * - `apps` and `skills` make the server offer those extensions.
 * - `omits` names a duty that the server neglects.
 * - `onReceive(text, send, peer)` sees each incoming line, and drops it by returning true.
 * - `onSend(message, request, peer)` changes an outgoing message in place, or returns the messages
 *   to send instead.
 * - `onCall(call, shared)` changes a request's context, and may hold the request back by returning a
 *   promise. `shared` lasts as long as the server, and emits "change" when something has happened.
 * - `aborts(call, requestId, peer)` selects further calls for a cancellation to end.
 */
export function modelServer(revisions, fault = {}) {
  const { omits } = fault;
  const old = revisions.filter((revision) => revision !== MODERN);
  const listeners = new Set();
  const running = new Set();
  const shared = new EventEmitter().setMaxListeners(0);
  let handlers = features(fault, () => listeners.forEach((listener) => listener()));
  if (fault.apps) handlers = withApps(handlers);
  if (fault.skills) handlers = withSkills(handlers);
  const capabilities = {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    logging: {},
    completions: {},
    ...(fault.skills && { extensions: { [SKILLS]: { directoryRead: true } } }),
  };

  const sender = (write, request, peer) => (message) => {
    const copy = structuredClone(message);
    const changed = fault.onSend?.(copy, request ?? {}, peer);
    (Array.isArray(changed) ? changed : [copy]).forEach((one) => write(one));
  };

  function listen(call) {
    const { id, params, declared, notify } = call;
    const filter = params.notifications;
    if (!isObject(filter)) return refusal(-32602, "No filter");
    if (filter.taskIds && !declared.extensions?.[TASKS])
      return handlers["tasks/get"]({ params, declared });
    const _meta = { [key("subscriptionId")]: id };
    const wants = (member) => (omits === "false filters" ? member in filter : filter[member]);
    const watches = (uri) =>
      filter.resourceSubscriptions?.some((one) =>
        omits === "whole URIs" ? uri.startsWith(one) : uri === one,
      );
    notify("subscriptions/acknowledged", { _meta, notifications: filter });
    if (omits === "earlier subscriptions") listeners.clear();
    listeners.add(() => {
      if (call.cancelled() || call.isAborted) return;
      for (const kind of KINDS) {
        if (wants(`${kind}ListChanged`) || omits === "filter")
          notify(`${kind}/list_changed`, { _meta });
      }
      for (const uri of UPDATED_URIS.filter(watches)) notify("resources/updated", { _meta, uri });
    });
    return { open: true };
  }

  function handshake({ method, params, peer }) {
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
        for (const uri of UPDATED_URIS)
          if (peer.watched.has(uri)) notify("resources/updated", { uri });
      });
      return { protocolVersion: peer.revision, capabilities, serverInfo: INFO };
    }
    if (!peer.revision) return refusal(-32602, "Not initialized");
    if (method === "logging/setLevel") {
      if (!LEVELS.includes(params.level)) return refusal(-32602, "No such level");
      peer.level = params.level;
    } else if (method === "resources/subscribe") peer.watched.add(params.uri);
    else if (method === "resources/unsubscribe") {
      if (omits !== "unsubscribing") peer.watched.delete(params.uri);
    } else if (method !== "ping") return undefined;
    return {};
  }

  function terms(call) {
    const { method, params } = call;
    const { _meta = {} } = params;
    const [version, level] = [_meta[key("protocolVersion")], _meta[key("logLevel")]];
    if (omits !== "terms" && !(version && _meta[key("clientCapabilities")]))
      return refusal(-32602, "No terms");
    if (version !== MODERN && omits !== "version" && version) {
      return refusal(-32022, "Unsupported", { supported: revisions, requested: version });
    }
    if (level !== undefined && !LEVELS.includes(level)) return refusal(-32602, "No such level");
    if (method === "subscriptions/listen") return listen(call);
    if (method !== "server/discover") return undefined;
    return {
      supportedVersions: revisions,
      capabilities: { ...capabilities, extensions: { ...capabilities.extensions, [TASKS]: {} } },
    };
  }

  /** Returns the context in which a request is served. */
  function callOf({ id, method, params }, peer, send, hungUp) {
    const { progressToken, ...meta } = params._meta ?? {};
    const termed = Object.keys(meta).some((name) => name.startsWith(key("")));
    const stateless =
      method !== "initialize" && revisions.includes(MODERN) && (termed || !peer.revision);
    const notify = (name, params) =>
      send({ jsonrpc: "2.0", method: `notifications/${name}`, params });
    const call = {
      id,
      method,
      params,
      peer,
      stateless,
      notify,
      hungUp,
      progressToken,
      revision: stateless ? MODERN : peer.revision,
      declared: (stateless ? meta[key("clientCapabilities")] : peer.declared) ?? {},
      level: stateless ? meta[key("logLevel")] : (peer.level ?? "debug"),
      cancelled: () => omits !== "cancelling" && (call.isWithdrawn || (stateless && hungUp())),
      progress: (progress) =>
        call.progressToken !== undefined &&
        notify("progress", { progressToken: call.progressToken, progress }),
      log(own) {
        const passes = omits === "levels" || LEVELS.indexOf(own) >= LEVELS.indexOf(call.level);
        if (call.level ? passes : omits === "asking for logs")
          notify("message", { level: own, data: "x" });
      },
      request: (question) =>
        new Promise((resolve) => {
          const own = `question-${peer.questions.size}`;
          peer.questions.set(own, resolve);
          send({ jsonrpc: "2.0", id: own, ...question });
        }),
    };
    return call;
  }

  function cancel(requestId, peer) {
    for (const call of running) {
      call.isWithdrawn ||= call.peer === peer && call.id === requestId;
      call.isAborted ||= fault.aborts?.(call, requestId, peer);
    }
    shared.emit("change");
  }

  async function serve(call, send) {
    running.add(call);
    if (fault.onCall) await fault.onCall(call, shared);
    const { id, method, stateless } = call;
    const known = Object.hasOwn(handlers, method) && (stateless || !method.startsWith("tasks/"));
    const outcome =
      (stateless ? terms(call) : handshake(call)) ??
      (known ? await handlers[method](call) : refusal(-32601, "No such method"));
    if (outcome.open) return "open";
    running.delete(call);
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
    if (!request.method) return peer.questions.get(request.id)?.(request.result);
    if ("id" in request) return serve(callOf(request, peer, send, hungUp), send);
    if (request.method === "notifications/cancelled") cancel(request.params.requestId, peer);
    return undefined;
  }

  return {
    shared,

    /** What the server remembers of one pipe or session. `push` sends outside any request. */
    peer: (push) => ({ push, watched: new Set(), questions: new Map() }),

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
