// Sends a client's requests with DPoP proofs. Every HTTP request gets a proof of its own. An issuer
// or a server may refuse a proof until it holds a nonce of theirs. The request is then sent again
// here, since that says nothing against the token.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-8
import type { AuthorizedRequest } from "../../transports/http/client/target.js";
import { BoundedMap } from "../../util/bounded-map.js";
import type { HttpResponse } from "../../util/http/client-adapter.js";
import type { JsonObject } from "../../util/json/values.js";
import { readChallenge } from "../challenge.js";
import type { DpopKey } from "../client/store.js";
import { AuthError } from "../errors.js";
import type { PostRequest } from "../requests.js";
import { signerFor } from "./client-key.js";
import type { ProofSigner } from "./sign-proof.js";

/** How often a request is sent again for a nonce. The second time is for one that has just expired. */
const MAX_NONCE_RETRIES = 2;
const NONCE_SYNTAX = /^[\x21\x23-\x5b\x5d-\x7e]{1,4096}$/;

/** Sends a token request, with the headers that it is given. */
export type TokenPost = (proof: Omit<PostRequest, "body">) => Promise<JsonObject>;

function nonceIn(response: Pick<HttpResponse, "header">): string | undefined {
  const nonce = response.header("dpop-nonce");
  return nonce && NONCE_SYNTAX.test(nonce) ? nonce : undefined;
}

function asksForNonce(response: HttpResponse): boolean {
  if (response.status !== 401) return false;
  const challenge = readChallenge(response.header("www-authenticate") ?? "", "DPoP");
  return challenge?.get("error") === "use_dpop_nonce";
}

/** What one endpoint's client knows for making proofs: its keys, and the latest nonces. */
export class Prover {
  /** The keys of the latest `Authorization` values. A request may outlast the login that it used. */
  readonly #keys = new BoundedMap<string, { key: DpopKey; signer?: ProofSigner }>(16);
  #serverNonce: string | undefined;
  /** An issuer's nonce is kept apart from the server's, even where they share an origin. */
  #issuerNonce: { tokenEndpoint: string; nonce: string } | undefined;

  /** Notes the key with which an `Authorization` value has to be presented. */
  remember(authorization: string, key: DpopKey): void {
    if (!this.#keys.has(authorization)) this.#keys.set(authorization, { key });
  }

  /** Sends a request to the server, with a proof if its token is bound to a key. */
  async sendAuthorized({
    url,
    method,
    authorization,
    send,
  }: AuthorizedRequest): Promise<HttpResponse> {
    const known = this.#keys.get(authorization);
    if (!known) return send();
    const signer = (known.signer ??= await signerFor(known.key));
    const accessToken = authorization.slice("DPoP ".length);
    for (let retries = 0, nonce = this.#serverNonce; ; retries++) {
      const response = await send({ dpop: await signer.sign({ method, url, nonce, accessToken }) });
      const next = nonceIn(response);
      if (next) this.#serverNonce = next;
      if (!next || next === nonce || retries === MAX_NONCE_RETRIES || !asksForNonce(response))
        return response;
      response.discard();
      nonce = next;
    }
  }

  /** Sends a token request with a proof. */
  async postToIssuer(tokenEndpoint: string, key: DpopKey, post: TokenPost): Promise<JsonObject> {
    const signer = await signerFor(key);
    const latestNonce = (): string | undefined =>
      this.#issuerNonce?.tokenEndpoint === tokenEndpoint ? this.#issuerNonce.nonce : undefined;
    const onHeaders: PostRequest["onHeaders"] = (response) => {
      const nonce = nonceIn(response);
      if (nonce) this.#issuerNonce = { tokenEndpoint, nonce };
    };
    for (let retries = 0; ; retries++) {
      const nonce = latestNonce();
      const dpop = await signer.sign({ method: "POST", url: new URL(tokenEndpoint), nonce });
      try {
        return await post({ headers: { dpop }, secrets: [dpop], onHeaders });
      } catch (error) {
        const wantsNonce = error instanceof AuthError && error.code === "use_dpop_nonce";
        if (!wantsNonce || latestNonce() === nonce || retries === MAX_NONCE_RETRIES) throw error;
      }
    }
  }
}
