import { printable } from "../../../util/text.js";

/** What an element may hold. A string is always text, never markup. */
export type Child = Node | string | false | undefined | null | Child[];

type Tag = keyof HTMLElementTagNameMap;
type Properties<Name extends Tag> = Partial<
  Omit<HTMLElementTagNameMap[Name], "innerHTML" | "outerHTML">
>;

function nodesOf(children: Child[]): (Node | string)[] {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodesOf(child);
    if (!child) return [];
    return [typeof child === "string" ? printable(child) : child];
  });
}

/** Replaces what an element holds. */
export function setChildren<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren();
  for (const node of nodesOf(children)) parent.append(node);
  return parent;
}

/** Makes an element, given its class names or its properties. The whole page is built with it. */
export function h<Name extends Tag>(
  tag: Name,
  properties: string | Properties<Name>,
  ...children: Child[]
): HTMLElementTagNameMap[Name] {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  return setChildren(element, children);
}

/** Makes a button that does not submit a form. */
export function button(label: Child, onclick: () => void, className = "button"): HTMLButtonElement {
  return h("button", { type: "button", className, onclick }, label);
}

/** Makes a link that opens in a new tab. A URL that is not http(s) is shown as plain text. */
export function link(href: string, label: string): HTMLElement {
  return /^https?:\/\//i.test(href)
    ? h("a", { href, target: "_blank", rel: "noreferrer noopener" }, label)
    : h("span", "", label);
}

/** Makes a small label. */
export function tag(text: string, tone = ""): HTMLElement {
  return h("span", `tag ${tone}`, text);
}

/** Joins the class names that apply. */
export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}
