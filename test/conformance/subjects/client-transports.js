// The model client's two transports.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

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

function encode(value) {
  const plain = !/[^ -~]|^ | $|^=\?base64\?.*\?=$/.test(value);
  return plain ? String(value) : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

const marksOf = (tool) => Object.entries(tool?.inputSchema.properties ?? {});

export function overHttp(url, state, fault, receive) {
  const { omits } = fault;

  function mirrors({ method, params }) {
    const tool = state.tools.find(({ name }) => name === params?.name);
    const marked = marksOf(tool).map(([name, one]) => [
      `mcp-param-${one["x-mcp-header"]}`,
      params.arguments[name],
    ]);
    const all = [["mcp-method", method], ["mcp-name", params?.name ?? params?.taskId], ...marked];
    return Object.fromEntries(
      all.flatMap(([name, value]) => (value === undefined ? [] : [[name, encode(value)]])),
    );
  }

  async function visit(method, message, more) {
    const headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(state.session && { "mcp-session-id": state.session }),
      ...(state.revision && { "mcp-protocol-version": state.revision }),
      ...(state.revision === "2026-07-28" && message && mirrors(message)),
      ...more,
    };
    fault.head?.(headers);
    const sent = request(url + (fault.query ?? ""), { method, headers, agent: false });
    const [response] = await once(
      sent.end(raw(message) ? message : JSON.stringify(message)),
      "response",
    );
    state.session = response.headers["mcp-session-id"] ?? state.session;
    if (!response.headers["content-type"]?.startsWith("text/event-stream")) {
      const text = Buffer.concat(await response.toArray()).toString();
      if (text) receive(JSON.parse(text));
      return response.statusCode;
    }
    const stream = { data: [], heard: false };
    readLines(response, omits, (line) => {
      const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line);
      if (field === "data") stream.data.push(value);
      else if (field === "id" || field === "retry") stream[field] = value;
      const data = line === "" && stream.data.splice(0).join("\n");
      if (data) receive(JSON.parse(data));
      stream.heard ||= data;
    });
    await once(response, "end");
    if (stream.heard || !stream.id || omits === "resuming") return response.statusCode;
    if (omits !== "retry") await sleep(Number(stream.retry));
    return visit("GET", undefined, { "last-event-id": stream.id });
  }

  return {
    send: (message) => visit("POST", message),
    accepts: (tool) =>
      omits === "checking header annotations" ||
      marksOf(tool).every(([, one]) => /^\w+$/.test(one["x-mcp-header"])),
    close: () => state.session && omits !== "closing" && visit("DELETE"),
  };
}
