// The page's entry point. It runs in a browser, bundled by `assets.ts`.
import { countMessages, type Explanation } from "../../explain/explanation.js";
import { formatCount } from "../../explain/format.js";
import type { PageData } from "../html.js";
import { button, h, tag, type Child } from "./dom.js";
import { createLiveParts } from "./live.js";
import { Viewer } from "./viewer.js";

function themeSwitch(): HTMLElement {
  const root = document.documentElement;
  const toggle = button(h("i", "half-moon"), () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  });
  toggle.ariaLabel = toggle.title = "Switch between light and dark";
  return toggle;
}

function topBar(title: string, subtitle: string | undefined, controls: Child): HTMLElement {
  return h(
    "header",
    "top",
    h("span", "brand", h("i", "joint"), "tenon"),
    h("div", "titles", h("h1", "", title), subtitle && h("p", { title: subtitle }, subtitle)),
    h("div", "controls", controls),
    themeSwitch(),
  );
}

function factsOf({ terms, transport, steps }: Explanation): Child {
  return [terms?.revision, transport, formatCount(countMessages(steps), "message")].map(
    (fact) => fact && tag(fact),
  );
}

const { title, explanation } = JSON.parse(document.getElementById("data")!.textContent) as PageData;
const viewer = new Viewer();
document.title = `${title} · Tenon`;

if (explanation) {
  const openLinked = (): void => {
    const [, number] = /^#step-(\d+)$/.exec(location.hash) ?? [];
    if (number) viewer.select(Number(number) - 1);
  };
  document.body.append(
    topBar(title, explanation.source, factsOf(explanation)),
    h("main", "", viewer.conversation, viewer.detail),
  );
  viewer.show(explanation);
  openLinked();
  addEventListener("hashchange", openLinked);
} else {
  const { controls, switcher, serverPanel } = createLiveParts(viewer);
  document.body.append(
    topBar(title, undefined, controls),
    switcher,
    h("main", "live", serverPanel, viewer.conversation, viewer.detail),
  );
}
