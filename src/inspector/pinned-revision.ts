import { selectRevisions, type Revision } from "../protocol/revisions.js";

/** Returns the revisions that a client may speak: the pinned one, or else all of them. */
export function revisionsToSpeak(pinned: string | undefined): Revision[] {
  const wanted = pinned === undefined ? undefined : [pinned];
  return selectRevisions(wanted).map(({ revision }) => revision);
}
