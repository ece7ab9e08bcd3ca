// The model server's tool that asks for input. Its conversation is a generator that yields the
// questions of each round. In the handshake era, each question is sent as a request. In the
// stateless era, the earlier answers travel in `requestState`, and the generator is run again.
import { createHash, createHmac, randomBytes, randomUUID } from "node:crypto";
import { failure, refusal, text } from "./protocol.js";
import { conforms, isObject } from "./schema.js";

export const ROOTS = { method: "roots/list" };
const FORM = { type: "object", properties: { name: { type: "string" } } };
const GREETING = { role: "user", content: { type: "text", text: "Hi" } };
const SECRET = randomBytes(32);

const sample = (messages, more) => ({
  method: "sampling/createMessage",
  params: { messages, maxTokens: 9, ...more },
});
const elicit = (params) => ({ method: "elicitation/create", params });
const present = (all) => Object.fromEntries(Object.entries(all).filter(([, one]) => one));

/** Tells which kinds of question the client can answer. */
function abilities({ declared, revision }, omits) {
  const has = (kind) => declared[kind] ?? (omits === kind ? {} : undefined);
  const modes = revision >= "2025-06-18" && has("elicitation");
  const hasParts = revision >= "2025-11-25";
  return {
    roots: has("roots"),
    sampling: has("sampling"),
    tools: hasParts && (declared.sampling?.tools || omits === "sampling.tools"),
    form: modes && (modes.form || !modes.url || omits === "elicitation.form"),
    url: modes && hasParts && (modes.url || omits === "elicitation.url"),
  };
}

function* conversation(call, omits) {
  const can = abilities(call, omits);
  const offer = can.tools && { tools: [{ name: "clock", inputSchema: { type: "object" } }] };
  const { sampling } = yield present({
    roots: can.roots && ROOTS,
    sampling: can.sampling && sample([GREETING], offer),
  });
  const uses = [sampling?.content].flat().filter((block) => block?.type === "tool_use");
  if (uses.length > 0) {
    const results = uses.map(({ id }) => ({ type: "tool_result", toolUseId: id, ...text("Noon") }));
    const turns = [
      { role: "assistant", content: uses },
      { role: "user", content: results },
    ];
    yield { sampling: sample([GREETING, ...turns], offer) };
  }

  const id = !call.stateless && { elicitationId: randomUUID() };
  const { elicitation, page } = yield present({
    elicitation: can.form && elicit({ message: "Name?", requestedSchema: FORM }),
    page: can.url && elicit({ mode: "url", message: "Read", url: "https://example.com/", ...id }),
  });
  // The page needs nothing from the user, so consent completes it.
  if (page?.action === "accept" && id) call.notify("elicitation/complete", id);
  if (!elicitation) return text("Answered.");
  if (elicitation.action !== "accept")
    return text(elicitation.action === "decline" ? "Declined." : "Dismissed.");
  const { content = {} } = elicitation;
  if (!conforms(FORM, content) && omits !== "validating answers") return failure("Bad name.");
  return text(`Hello, ${content.name ?? "you"}.`);
}

async function askDirectly(call, omits) {
  const steps = conversation(call, omits);
  let step = steps.next();
  while (!step.done) {
    const answers = {};
    for (const [key, question] of Object.entries(step.value)) {
      answers[key] = await call.request(question);
      if (!answers[key]) return failure("The client gave no answer.");
    }
    step = steps.next(answers);
  }
  return step.value;
}

const signatureOf = (payload) => createHmac("sha256", SECRET).update(payload).digest("base64url");

function writeState(content) {
  const payload = Buffer.from(JSON.stringify(content)).toString("base64url");
  return `${payload}.${signatureOf(payload)}`;
}

/** Returns what a state holds, or `undefined` if this server did not sign it. */
function readState(state, omits) {
  const [, payload, signature] = /^([\w-]+)\.(.*)$/.exec(state) ?? [];
  if (!payload) return undefined;
  const due = signatureOf(payload);
  const isSigned = omits === "whole signatures" ? due.startsWith(signature) : due === signature;
  if (!isSigned && omits !== "signatures") return undefined;
  return JSON.parse(Buffer.from(payload, "base64url").toString());
}

function askInRounds(call, omits) {
  const { name, arguments: args = {}, requestState, inputResponses } = call.params;
  if (Object.values(abilities(call, omits)).every((able) => !able))
    return refusal(-32021, "No way to ask", { requiredCapabilities: { roots: {} } });
  const request = createHash("sha256")
    .update(JSON.stringify([name, args]))
    .digest("hex");
  const state =
    requestState === undefined ? { request, rounds: [] } : readState(requestState, omits);
  if (!state || (state.request !== request && omits !== "binding states"))
    return refusal(-32602, "Bad state");
  if (!Object.values(inputResponses ?? {}).every(isObject)) return refusal(-32602, "Bad answer");

  const given = [...state.rounds, inputResponses];
  const rounds = [];
  const steps = conversation(call, omits);
  let step = steps.next();
  while (!step.done) {
    const keys = Object.keys(step.value);
    const answers = keys.length > 0 ? given[rounds.length] : {};
    if (!keys.every((key) => answers?.[key])) {
      const next = writeState({ request, rounds });
      return { resultType: "input_required", inputRequests: step.value, requestState: next };
    }
    if (keys.length > 0) rounds.push(answers);
    step = steps.next(answers);
  }
  return step.value;
}

/** Asks for each kind of input that the client can give. */
export const ask = (call, omits) => (call.stateless ? askInRounds : askDirectly)(call, omits);
