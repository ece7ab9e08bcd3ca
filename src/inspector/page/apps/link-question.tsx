// Asks the user before a view's link is opened.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#requests-view--host
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Button } from "../parts/controls.js";
import { usePage } from "../state.js";
import type { ShownView } from "./shown-view.js";

const TITLE = "The view asks to open a link";
/** A view chooses when the card appears, which could be just before a click that is meant for it. */
const READING_MS = 500;

function LinkCard({ link }: Required<Pick<ShownView, "link">>): JSX.Element {
  const [readLink, setReadLink] = useState<unknown>();
  useEffect(() => {
    const timer = setTimeout(() => setReadLink(link), READING_MS);
    return () => clearTimeout(timer);
  }, [link]);
  return (
    <div class="question stack" role="group" aria-label={TITLE} tabIndex={-1}>
      <h2>{TITLE}</h2>
      <p>
        This leads to <b>{new URL(link.url).host}</b>:{"\n"}
        <code>{link.url}</code>
      </p>
      <div class="buttons">
        <Button
          class="button primary"
          inactive={readLink !== link}
          onPress={() => link.answer(true)}
        >
          Open the link
        </Button>
        <Button onPress={() => link.answer(false)}>Decline</Button>
      </div>
    </div>
  );
}

/** The card for the link that waits for the user, if one does. It never takes the focus. */
export function LinkQuestion(): JSX.Element | null {
  const link = usePage(({ shownView }) => shownView?.link);
  return link ? <LinkCard link={link} /> : null;
}
