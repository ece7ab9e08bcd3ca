// The model client's two transports.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { hasValidMarks, mirroredHeaders } from "./client-headers.js";

const raw = (message) => typeof message === "string" || message instanceof Uint8Array;

/** Calls `line` for each line of a stream. */
function readLines(stream, omits, line) {
  let held = "";
  if (omits !== "whole characters") stream.setEncoding("utf8");
  stream.on("data", (chunk) => {
    const lines = (held + chunk).split("\n");
    held = omits === "joining chunks" ? "" : lines.pop();
    for (const one of lines) line(omits === "CRLF" ? one : one.replace(/\r$/, ""));
  });
}

export function overStdio(command, args, { omits, lastOutput }, receive) {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  readLines(child.stdout, omits, (line) => line && receive(JSON.parse(line)));
  return {
    send: (message) =>
      void child.stdin.write(raw(message) ? message : `${JSON.stringify(message)}\n`),
    accepts: () => true,
    close() {
      if (omits === "closing") child.kill();
      else child.stdin.end(lastOutput);
      return once(child, "exit");
    },
  };
}

export function overHttp(url, state, fault, receive) {
  const { omits } = fault;
  const standalone = new Set();
  let newestId;

  async function open(method, message, more) {
    const headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(state.session && { "mcp-session-id": state.session }),
      ...(state.revision && { "mcp-protocol-version": state.revision }),
      ...(state.isStateless && message && mirroredHeaders(message, state.tools, omits)),
      ...more,
    };
    fault.head?.(headers);
    const sent = request(url + (fault.query ?? ""), { method, headers, agent: false });
    const [response] = await once(
      sent.end(raw(message) ? message : JSON.stringify(message)),
      "response",
    );
    state.session = response.headers["mcp-session-id"] ?? state.session;
    return response;
  }

  /** Reads events, and notes in `stream` its last id, its `retry` and whether it had a response. */
  function readEvents(response, stream) {
    const data = [];
    readLines(response, omits, (line) => {
      const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line);
      if (field === "data") data.push(value);
      else if (field === "id") stream.id = newestId = value;
      else if (field === "retry") stream.retry = Number(value);
      const text = line === "" && data.splice(0).join("\n");
      if (!text) return;
      const message = JSON.parse(text);
      stream.isAnswered ||= "result" in message || "error" in message;
      receive(message);
    });
  }

  /** Reads a response to its end, and resumes its stream for as long as that breaks. */
  async function read(response, stream = {}) {
    if (!response.headers["content-type"]?.startsWith("text/event-stream")) {
      const text = Buffer.concat(await response.toArray()).toString();
      if (text) receive(JSON.parse(text));
      return response.statusCode;
    }
    readEvents(response, stream);
    await once(response, "end");
    const givesUp = omits === "resuming" || (omits === "resuming again" && stream.isResumed);
    if (stream.isAnswered || !stream.id || givesUp) return response.statusCode;
    if (omits !== "retry") await sleep(stream.retry);
    const headers = { "last-event-id": omits === "streams apart" ? newestId : stream.id };
    return read(await open("GET", undefined, headers), { ...stream, isResumed: true });
  }

  return {
    send: async (message) => read(await open("POST", message)),
    async listen() {
      const response = await open("GET");
      standalone.add(response);
      readEvents(response, {});
    },
    accepts: (tool) => omits === "checking header annotations" || hasValidMarks(tool, omits),
    async close() {
      for (const response of standalone) response.destroy();
      if (state.session && omits !== "closing") await read(await open("DELETE"));
    },
  };
}
