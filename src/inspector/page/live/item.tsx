import type { ComponentChildren, JSX } from "preact";
import { useErrorBoundary, useRef } from "preact/hooks";
import { messageOf } from "../../../util/text.js";
import { classes, type WithChildren } from "../parts/controls.js";
import { setUserEntry, usePage, type PanelTab } from "../state.js";

/** Keeps a failure to render a peer's data from taking the rest of the page with it. */
export function Contained({ children }: WithChildren): JSX.Element {
  const [error] = useErrorBoundary() as [unknown, unknown];
  return error ? (
    <p class="notice bad">This cannot be shown: {messageOf(error)}</p>
  ) : (
    <>{children}</>
  );
}

interface ItemProps extends WithChildren {
  tab: PanelTab;
  itemKey: string;
  isOpen: boolean;
  isRemoved?: boolean;
  summary: ComponentChildren;
}

/** Returns the key of the tab's entry that holds a view. That entry must stay on the page. */
export function useViewHolder(tab: PanelTab): string | undefined {
  return usePage(({ shownView }) => (shownView?.tab === tab ? shownView.itemKey : undefined));
}

/**
 * An entry of a list that opens. One is open on each tab, and only that one renders its content. One
 * that was closed keeps its content until its view has been torn down.
 */
export function PanelItem({
  tab,
  itemKey,
  isOpen,
  isRemoved,
  summary,
  children,
}: ItemProps): JSX.Element {
  const head = useRef<HTMLElement>(null);
  const holdsView = useViewHolder(tab) === itemKey;
  function toggle(event: MouseEvent): void {
    event.preventDefault();
    if (event.detail > 1) return;
    const scroller = head.current!.closest(".sheet")!;
    const { top } = head.current!.getBoundingClientRect();
    setUserEntry("open", tab, isOpen ? undefined : itemKey);
    // An entry above this one may close, and this one should stay under the pointer.
    queueMicrotask(() => scroller.scrollBy(0, head.current!.getBoundingClientRect().top - top));
  }
  return (
    <details
      class={classes("item", isRemoved && "removed")}
      open={isOpen}
      data-refocus=".outcome|summary"
    >
      <summary ref={head} onClick={toggle}>
        {summary}
      </summary>
      {(isOpen || holdsView) && (
        <div class="stack">
          <Contained>{children}</Contained>
        </div>
      )}
    </details>
  );
}

/** A tab's search box. */
export function TabSearch({
  tab,
  noun = tab.toLowerCase(),
}: {
  tab: PanelTab;
  noun?: string;
}): JSX.Element {
  const filter = usePage(({ user }) => user.filters[tab] ?? "");
  return (
    <input
      type="search"
      class="list-filter"
      placeholder={`Search ${noun}`}
      aria-label={`Search ${noun}`}
      value={filter}
      onInput={({ currentTarget }) => setUserEntry("filters", tab, currentTarget.value)}
    />
  );
}

/** A tab's search box, above the part of the tab that scrolls. */
export function SearchedSheet({ tab, children }: { tab: PanelTab } & WithChildren): JSX.Element {
  return (
    <>
      <TabSearch tab={tab} />
      <div class="sheet">{children}</div>
    </>
  );
}
