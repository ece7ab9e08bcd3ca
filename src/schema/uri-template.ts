// Parses and expands URI templates, up to level 4. The RFC does not define matching, which is in
// uri-match.ts.
// Spec: https://www.rfc-editor.org/rfc/rfc6570

/** How an operator writes its variables (RFC 6570, appendix A). */
export interface TemplateOperator {
  first: string;
  separator: string;
  named: boolean;
  ifEmpty: string;
  /** Whether reserved characters are left unescaped. */
  reserved: boolean;
}

/** One variable of an expression. */
export interface TemplateVariable {
  name: string;
  explode: boolean;
  maxLength?: number;
}

/** One part of a template: literal text, or an expression in braces. */
export type Part = string | { operator: TemplateOperator; variables: TemplateVariable[] };

const SIMPLE: TemplateOperator = {
  first: "",
  separator: ",",
  named: false,
  ifEmpty: "",
  reserved: false,
};
const OPERATORS: Record<string, TemplateOperator> = {
  "+": { ...SIMPLE, reserved: true },
  "#": { ...SIMPLE, first: "#", reserved: true },
  ".": { ...SIMPLE, first: ".", separator: "." },
  "/": { ...SIMPLE, first: "/", separator: "/" },
  ";": { ...SIMPLE, first: ";", separator: ";", named: true },
  "?": { ...SIMPLE, first: "?", separator: "&", named: true, ifEmpty: "=" },
  "&": { ...SIMPLE, first: "&", separator: "&", named: true, ifEmpty: "=" },
};
const VARIABLE = /^((?:\w|%[\dA-Fa-f]{2})(?:\.?(?:\w|%[\dA-Fa-f]{2}))*)(?:(\*)|:([1-9]\d{0,3}))?$/;

function escape(text: string, reserved: boolean): string {
  const unsafe = reserved ? /%(?![\dA-Fa-f]{2})|[^\w.~:/?#[\]@!$&'()*+,;=%-]/gu : /[^\w.~-]/gu;
  const percent = (byte: number): string => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  return text.replace(unsafe, (character) =>
    Array.from(new TextEncoder().encode(character), percent).join(""),
  );
}

/** Splits a template into its parts. Throws if it is not valid. */
export function parseTemplate(template: string): Part[] {
  const parts = template.split(/\{([^{}]*)\}/).map((text, index): Part => {
    if (index % 2 === 0) {
      if (/[{}]/.test(text)) throw new SyntaxError("its braces do not pair up");
      return escape(text, true);
    }
    const operator = OPERATORS[text.charAt(0)];
    const variables = text
      .slice(operator ? 1 : 0)
      .split(",")
      .map((spec): TemplateVariable => {
        const [, name, explode, length] = VARIABLE.exec(spec) ?? [];
        if (!name) throw new SyntaxError(`{${text}} is not an RFC 6570 expression`);
        return { name, explode: Boolean(explode), maxLength: length ? Number(length) : undefined };
      });
    return { operator: operator ?? SIMPLE, variables };
  });
  return parts.filter((part) => part !== "");
}

function expandVariable(
  { name, explode, maxLength }: TemplateVariable,
  value: unknown,
  operator: TemplateOperator,
): string[] {
  const text = (item: unknown): string => escape(String(item), operator.reserved);
  const pair = (key: string, item: string): string =>
    item === "" ? key + operator.ifEmpty : `${key}=${item}`;
  const named = (item: string): string => (operator.named ? pair(name, item) : item);
  if (value === undefined || value === null) return [];
  if (typeof value !== "object")
    return [named(text([...String(value)].slice(0, maxLength).join("")))];
  if (maxLength)
    throw new TypeError(`{${name}:${maxLength}} needs a string, not a list or an object.`);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
  if (entries.length === 0) return [];
  if (!explode) {
    const items = Array.isArray(value) ? entries.map(([, item]) => item) : entries.flat();
    return [named(items.map(text).join(","))];
  }
  return entries.map(([key, item]) => {
    if (Array.isArray(value)) return named(text(item));
    return operator.named ? pair(text(key), text(item)) : `${text(key)}=${text(item)}`;
  });
}

/** Fills in an RFC 6570 template, such as a server's `uriTemplate`. */
export function expandTemplate(
  template: string,
  values: Readonly<Record<string, unknown>>,
): string {
  const expand = (part: Part): string => {
    if (typeof part === "string") return part;
    const { operator, variables } = part;
    const items = variables.flatMap((variable) =>
      Object.hasOwn(values, variable.name)
        ? expandVariable(variable, values[variable.name], operator)
        : [],
    );
    return items.length > 0 ? operator.first + items.join(operator.separator) : "";
  };
  return parseTemplate(template).map(expand).join("");
}
