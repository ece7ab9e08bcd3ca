// The cards in which the user answers the server's input requests.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import {
  clip,
  dig,
  members,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../../transcript/json.js";
import { displayValue } from "../../explain/format.js";
import type { OpenInputRequest } from "../../live/page-protocol.js";
import { LinkQuestion } from "../apps/link-question.js";
import { defaultsDraft } from "../form/draft.js";
import { SchemaForm } from "../form/schema-form.js";
import { Button, ExternalLink } from "../parts/controls.js";
import { beginWaiting, isUserWaiting } from "../parts/focus.js";
import { setUserEntry, usePage } from "../state.js";
import { requestAction } from "./api.js";
import { MessagesView } from "./content.js";
import { Contained } from "./item.js";

const TITLES = {
  elicit: "The server asks you",
  sample: "The server asks for a model: answer in its place",
  roots: "The server asks for your folders",
};
const SAMPLE_SCHEMA = {
  type: "object",
  properties: { text: { type: "string", description: "What the model would say." } },
  required: ["text"],
};
const ROOTS_SCHEMA = {
  type: "object",
  properties: {
    uris: {
      type: "string",
      description: "One file:// URI on each line (Shift+Enter), or blank for none.",
    },
  },
};

interface CardProps {
  request: OpenInputRequest;
  formKey: string;
}

function CardBody({ request: { id, kind, params }, formKey }: CardProps): JSX.Element {
  const requested = useMemo((): JsonRecord | undefined => {
    const hasFields =
      params.mode !== "url" && members(dig(params, "requestedSchema", "properties")).length > 0;
    return hasFields ? { ...Object(params.requestedSchema), type: "object" } : undefined;
  }, [id]);
  const initial = useMemo(() => requested && defaultsDraft(requested), [id]);
  const form = { formKey, isStrict: true };
  async function answer(given: JsonRecord): Promise<void> {
    await requestAction({ action: "answer", id, answer: given });
    // The user's folders are the same the next time, but any other answer is given once.
    if (kind !== "roots") setUserEntry("forms", formKey, {});
  }
  const refusal = (label: string, action: string): JSX.Element => (
    <Button onPress={() => (beginWaiting(), answer({ action }).catch(console.error))}>
      {label}
    </Button>
  );
  if (kind === "roots") {
    const send = ({ uris = "" }: JsonRecord): Promise<unknown> =>
      answer({
        uris: [uris]
          .flat()
          .map(stringOrJson)
          .join("\n")
          .split(/\n|\s(?=file:)/)
          .map((uri) => uri.trim())
          .filter(Boolean),
      });
    return <SchemaForm {...form} schema={ROOTS_SCHEMA} verb="Send" submit={send} />;
  }
  if (kind === "sample") {
    return (
      <>
        {typeof params.systemPrompt === "string" && <p class="hint">{params.systemPrompt}</p>}
        <MessagesView messages={params.messages} />
        <SchemaForm {...form} schema={SAMPLE_SCHEMA} verb="Send" submit={answer}>
          {refusal("Decline", "decline")}
        </SchemaForm>
      </>
    );
  }
  const url = params.mode === "url" ? stringOrJson(params.url) : undefined;
  return (
    <>
      <p>{stringOrJson(params.message)}</p>
      {url && (
        <p class="hint">
          This leads to <b>{displayValue(URL.parse(url)?.host)}</b>:{"\n"}
          <ExternalLink href={url}>{url}</ExternalLink>
        </p>
      )}
      <SchemaForm
        {...form}
        schema={requested}
        initial={initial}
        verb="Accept"
        submit={(content) => answer({ action: "accept", ...(!url && { content }) })}
      >
        {refusal("Decline", "decline")}
        {refusal("Dismiss", "cancel")}
      </SchemaForm>
    </>
  );
}

function QuestionCard({
  request,
  formKey,
  isFirst,
}: CardProps & { isFirst: boolean }): JSX.Element {
  const card = useRef<HTMLDivElement>(null);
  // The card takes the focus, and not its button, or the Enter that made the call could also accept.
  useLayoutEffect(() => {
    if (isFirst && isUserWaiting()) card.current?.focus();
  }, []);
  return (
    <div
      ref={card}
      class="question stack"
      role="group"
      aria-label={TITLES[request.kind]}
      tabIndex={-1}
    >
      <h2>{TITLES[request.kind]}</h2>
      <Contained>
        <CardBody request={request} formKey={formKey} />
      </Contained>
    </div>
  );
}

/**
 * Names the form of each open question after its content. A restart withdraws a question, and what was
 * typed for it is then still there when the server asks it again.
 */
function formKeysOf(requests: OpenInputRequest[], known: Map<number, string>): Map<number, string> {
  const keys = new Map([...known].filter(([id]) => requests.some((request) => request.id === id)));
  for (const { id, kind, params } of requests.filter((request) => !keys.has(request.id))) {
    const content = `question ${kind} ${clip(writeJson(params.message ?? params.messages), 500)}`;
    const taken = new Set(keys.values());
    let number = 1;
    while (taken.has(`${content} ${number}`)) number++;
    keys.set(id, `${content} ${number}`);
  }
  return keys;
}

/** A card for each input request that waits for the user. They appear below the lists, which stay put. */
export function QuestionCards(): JSX.Element {
  const requests = usePage(({ remote }) => remote.inputRequests) ?? [];
  const known = useRef(new Map<number, string>());
  const keys = (known.current = formKeysOf(requests, known.current));
  return (
    <div class="questions" aria-live="polite" data-refocus=".question">
      {requests.map((request, at) => (
        <QuestionCard
          key={request.id}
          request={request}
          formKey={keys.get(request.id)!}
          isFirst={at === 0}
        />
      ))}
      <LinkQuestion />
    </div>
  );
}
