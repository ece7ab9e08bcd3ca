// Explains the steps of an OAuth login, which pass beside the MCP conversation.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#authorization-flow-steps
import type { AuthStep } from "../../auth/errors.js";
import type { EntryOf } from "../../transcript/format.js";
import { clip, dig, readJson } from "../../transcript/json.js";
import { STATELESS } from "../../transcript/revisions.js";
import type { Step } from "./explanation.js";
import { displayValue } from "./format.js";
import type { StepContent } from "./messages.js";

interface LoginStepMeaning {
  party: Step["party"];
  sent: string;
  answered: string;
  /** The field of the answer that matters most. */
  field?: string;
  page: string;
}

const DISCOVERY = "/authorization-server-discovery";
const LOGIN_STEPS = new Map<string, LoginStepMeaning>(
  Object.entries({
    "resource discovery": {
      party: undefined,
      sent: "The client asks the server who issues its tokens.",
      answered: "The server names its authorization servers, and the scopes that it knows.",
      field: "authorization_servers",
      page: DISCOVERY,
    },
    "issuer discovery": {
      party: "issuer",
      sent: "The client asks the authorization server where its endpoints are.",
      answered: "The issuer lists its endpoints, and what it supports.",
      field: "issuer",
      page: DISCOVERY,
    },
    registration: {
      party: "issuer",
      sent: "The client registers, and says where the browser is to come back to.",
      answered: "The issuer gives the client an id.",
      field: "client_id",
      page: "/client-registration",
    },
    authorization: {
      party: "browser",
      sent: "The user is sent to the issuer's page, with the hash of a secret that the client keeps.",
      answered: "The user has agreed, and the browser brings back a code that works once.",
      page: "#authorization-flow-steps",
    },
    "token exchange": {
      party: "issuer",
      sent: "The client asks the company's identity provider for a grant to use this server.",
      answered:
        "The identity provider's policy allows it, and it gives a grant for the server's issuer.",
      field: "scope",
      page: "",
    },
    "token request": {
      party: "issuer",
      sent: "The client trades the code and its secret for a token that is good for this server only.",
      answered: "The issuer grants a token, which the client now sends with every request.",
      field: "scope",
      page: "#access-token-usage",
    },
    refresh: {
      party: "issuer",
      sent: "The client trades its refresh token for a new access token, without the user.",
      answered: "The issuer grants a new token.",
      field: "scope",
      page: "#refresh-tokens",
    },
    revocation: {
      party: "issuer",
      sent: "The client asks the issuer to end the login.",
      answered: "The issuer has revoked the token.",
      page: "",
    },
  } satisfies Record<AuthStep, LoginStepMeaning>),
);

/** Explains one request of a login, or its answer. */
export function explainLoginStep(entry: EntryOf<"oauth">): StepContent {
  const { from, step, method, status, url, text } = entry;
  const known = LOGIN_STEPS.get(step);
  const common = {
    kind: "http",
    from,
    topic: "authorization",
    party: known?.party,
    text,
    spec: `https://modelcontextprotocol.io/specification/${STATELESS}/basic/authorization${known?.page ?? ""}`,
  } as const;
  if (from === "client") {
    const meaning = known?.sent ?? "A request of the login.";
    return { ...common, title: clip(step), summary: clip(`${method} ${url}`, 300), meaning };
  }
  const fields = readJson(text ?? "");
  const title = status ? `HTTP ${status}` : "redirect";
  const error = dig(fields, "error");
  if (error === undefined && (status ?? 200) < 300) {
    const summary = displayValue(known?.field && dig(fields, known.field));
    return { ...common, title, summary, meaning: known?.answered ?? "The request succeeded." };
  }
  const summary = [error, dig(fields, "error_description")]
    .map(displayValue)
    .filter(Boolean)
    .join(": ");
  if (step.endsWith("discovery"))
    return {
      ...common,
      title,
      summary,
      meaning: "The metadata is not here, so the client looks in the next place.",
    };
  return {
    ...common,
    title,
    summary,
    meaning: "This step of the login was refused.",
    failed: true,
  };
}

/**
 * Pairs each request of a login with its answer. The refusal that began the login is how every login
 * begins, so it no longer counts as a failure.
 */
export function linkLoginSteps(steps: Step[]): void {
  const asked = new Map<number, number>();
  const challenges = new Map<number, Step[]>();
  for (const [index, step] of steps.entries()) {
    const { topic, from, connection, failed, heads, time } = step;
    if (failed && heads.some(({ headers }) => "www-authenticate" in headers)) {
      if (!challenges.get(connection)?.push(step)) challenges.set(connection, [step]);
    }
    if (topic !== "authorization") continue;
    for (const challenge of challenges.get(connection)?.splice(0) ?? [])
      Object.assign(challenge, { failed: false, topic });
    const partner = asked.get(connection);
    if (from === "client") asked.set(connection, index);
    else if (partner !== undefined && asked.delete(connection)) {
      const ms = time - steps[partner]!.time;
      Object.assign(step, { partner, ms });
      Object.assign(steps[partner]!, { partner: index, ms });
    }
  }
}

/** Returns the index of the step at which a login waits for the user, or -1 if none does. */
export function waitingLogin(steps: Step[]): number {
  const last = steps.at(-1);
  return last?.party === "browser" && last.from === "client" ? steps.length - 1 : -1;
}
