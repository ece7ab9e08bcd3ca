import type { JSX } from "preact";
import { displayValue } from "../../explain/format.js";
import { leaveForServer } from "../apps/view-host.js";
import type { ServerChoice } from "../html.js";
import { CodeBlock } from "../parts/code.js";
import { Button, ExternalLink, Folded } from "../parts/controls.js";
import { setUser, usePage } from "../state.js";
import { ChangeList, changeSummary } from "./about-tab.js";
import { whyStale } from "./updates.js";

/**
 * The news that must not be missed: a lost connection, a login, a change. It stands at the foot of
 * the page, so it is in view wherever the user has scrolled to, and moves nothing when it appears.
 */
export function Notices({ servers }: { servers: ServerChoice[] }): JSX.Element {
  const {
    connection,
    catalogue,
    changes,
    login,
    watch,
    asking = [],
  } = usePage(({ remote }) => remote);
  const shownServer = usePage(({ server }) => server);
  const dismissed = usePage(({ user }) => user.dismissed);
  const stale = usePage((state) => whyStale(state, catalogue?.epoch));
  const isNews =
    changes &&
    changes.time !== dismissed &&
    changes.epoch === connection?.epoch &&
    !connection.error;
  return (
    <footer class="notices" aria-live="polite" tabIndex={0}>
      {connection?.error && (
        <div key="error" class="notice bad" role="alert">
          <p>{connection.error}</p>
          {connection.details && (
            <Folded title="The whole error">
              <CodeBlock text={connection.details} />
            </Folded>
          )}
        </div>
      )}
      {login?.url && (
        <p key="login" class="notice warn">
          The server wants a login.{" "}
          <ExternalLink href={login.url}>
            Log in at {displayValue(URL.parse(login.url)?.host)}
          </ExternalLink>
          , and then come back here.
        </p>
      )}
      {connection?.warning && (
        <p key="warning" class="notice warn">
          {connection.warning}
        </p>
      )}
      {asking
        .filter((position) => position !== shownServer)
        .map((position) => (
          <p key={position} class="notice warn">
            Another server waits for your answer.{" "}
            <Button class="link" onPress={() => leaveForServer(position)}>
              Go to {servers[position]?.name}
            </Button>
          </p>
        ))}
      {stale && (
        <p key="stale" class="notice warn">
          The lists are {stale}.
        </p>
      )}
      {!stale &&
        Object.entries(catalogue?.errors ?? {}).map(([field, reason]) => (
          <p key={field} class="notice bad">{`Listing the ${field} failed: ${reason}`}</p>
        ))}
      {watch?.error && (
        <p key="watch" class="notice bad">
          Files are no longer watched. {watch.error}
        </p>
      )}
      {isNews && (
        <div key="changes" class="notice news">
          <div>
            <p>{changeSummary(changes)}</p>
            <ChangeList changes={changes.changes} />
          </div>
          <Button label="Dismiss the changes" onPress={() => setUser({ dismissed: changes.time })}>
            ×
          </Button>
        </div>
      )}
    </footer>
  );
}
