import { dig, members, stringOrJson, type JsonRecord } from "../../../transcript/json.js";
import { displayValue } from "../../explain/format.js";
import type { OpenInputRequest } from "../../live/page-protocol.js";
import { requestAction, sendAction } from "./api.js";
import { button, h, link, type Child } from "./dom.js";
import { schemaForm } from "./form.js";
import { messagesView } from "./outcome.js";

const TITLES = {
  elicit: "The server asks you",
  sample: "The server asks for a model: answer in its place",
  roots: "The server asks for your folders",
};

function singleStringSchema(name: string, description: string): JsonRecord {
  return { properties: { [name]: { type: "string", description } } };
}

function cardBody({ id, kind, params }: OpenInputRequest): Child {
  const answer = (answer: JsonRecord): Promise<unknown> =>
    requestAction({ action: "answer", id, answer });
  const refusal = (label: string, action: string): Child =>
    button(label, () => sendAction({ action: "answer", id, answer: { action } }));
  if (kind === "roots") {
    const schema = singleStringSchema(
      "uris",
      "file:// URIs with spaces between them; blank for none.",
    );
    return schemaForm(schema, { verb: "Send", submit: answer });
  }
  if (kind === "sample") {
    const schema = singleStringSchema("text", "What the model would say.");
    return [
      typeof params.systemPrompt === "string" && h("p", "hint", params.systemPrompt),
      messagesView(params.messages),
      schemaForm(schema, { verb: "Send", submit: answer, others: refusal("Decline", "decline") }),
    ];
  }
  const url = params.mode === "url" ? stringOrJson(params.url) : undefined;
  const hasFields = !url && members(dig(params, "requestedSchema", "properties")).length > 0;
  return [
    h("p", "", stringOrJson(params.message)),
    url && h("p", "hint", `This leads to ${displayValue(URL.parse(url)?.host)}:\n`, link(url, url)),
    schemaForm(hasFields ? params.requestedSchema : undefined, {
      verb: "Accept",
      prefill: true,
      submit: (content) => answer(url ? { action: "accept" } : { action: "accept", content }),
      others: [refusal("Decline", "decline"), refusal("Dismiss", "cancel")],
    }),
  ];
}

/** Shows a card for each input request that waits for the user. */
export class InputRequestCards {
  readonly element = h("div", { className: "questions", ariaLive: "polite" });
  readonly #cards = new Map<number, HTMLElement>();

  /** Adds cards for the new requests, and removes those of the requests that have ended. */
  show(open: OpenInputRequest[]): void {
    for (const [id, card] of this.#cards) {
      if (open.some((request) => request.id === id)) continue;
      card.remove();
      this.#cards.delete(id);
    }
    for (const request of open) {
      if (this.#cards.has(request.id)) continue;
      const title = TITLES[request.kind];
      const properties = {
        className: "question stack",
        role: "group",
        ariaLabel: title,
        tabIndex: -1,
      };
      const card = h("div", properties, h("h3", "", title), cardBody(request));
      this.#cards.set(request.id, card);
      this.element.append(card);
      // The card takes the focus, not its button, or the Enter that made the call could also
      // accept.
      if (this.#cards.size === 1) card.focus();
    }
  }
}
