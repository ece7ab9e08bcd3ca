import { userLogin } from "../../auth/client/user-login.js";
import { asFixedHeader, sharedLoginOptions } from "../../host/logins.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import type { Credentials } from "../../transports/http/client/target.js";
import type { LoginState, PublishUpdate } from "./page-protocol.js";
import { oauthEntry } from "./record-oauth.js";

/**
 * Logs in to a protected server from the page, and records each step. The login is the one that
 * `tenon login` stores, so the other commands can use it too.
 */
export class InspectorLogin {
  state: LoginState = { isLoggedIn: false };
  #record: ConnectionRecorder | undefined;
  #challenges = 0;
  readonly #auth = userLogin({
    ...sharedLoginOptions(),
    open: ({ href }) => this.#setState({ url: href }),
    onMessage: (message) => this.#record?.(oauthEntry(message, this.recorder.redactor)),
  });

  constructor(
    private readonly url: string,
    private readonly recorder: Recorder,
    private readonly publish: PublishUpdate,
  ) {}

  /** Returns the credentials for a connection, to which the login's steps are then recorded. */
  credentials(record: ConnectionRecorder): Credentials {
    this.#record = record;
    return {
      authorization: async (url, warn) => {
        const header = await this.#auth.authorization(url, warn);
        if (Boolean(header) !== this.state.isLoggedIn)
          this.#setState({ isLoggedIn: Boolean(header) });
        return header;
      },
      sendAuthorized: this.#auth.sendAuthorized,
      challenged: (challenge) => {
        this.#challenges++;
        return this.#auth.challenged(challenge).finally(() => {
          if (--this.#challenges === 0) this.#setState({ url: undefined });
        });
      },
    };
  }

  /** Returns the stored login's `Authorization` value for a check, if there is one. */
  async authorization(): Promise<string | undefined> {
    return asFixedHeader(await this.#auth.authorization(this.url));
  }

  /** Deletes the stored login, and has the issuer revoke it. */
  async logout(): Promise<void> {
    await this.#auth.logout(this.url);
  }

  #setState(changes: Partial<LoginState>): void {
    this.state = { ...this.state, ...changes };
    this.publish({ login: this.state });
  }
}
