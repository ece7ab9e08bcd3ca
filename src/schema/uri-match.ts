// Matches a URI against a template, and recovers the template's variables. A regular expression
// could backtrack for ever on a hostile URI. So a table records which parts can match which
// suffixes of the URI, in time proportional to the URI's length, and the split is read from it.
import { textOf } from "../util/text.js";
import type { Part, TemplateOperator, TemplateVariable } from "./uri-template.js";

/** The value of a matched variable. Only an exploded one (`{/path*}`) is a list or an object. */
export type Value = string | string[] | Record<string, string>;

/**
 * An expression of a template. A `joined` one was merged from `{?a}{&b}`, and may begin with its
 * separator, because without `a` that expands to `&b=1`.
 */
type Expression = Exclude<Part, string> & { joined?: true };

function opensWith({ operator, joined }: Expression, character: string | undefined): boolean {
  return character === operator.first || (joined === true && character === operator.separator);
}

/**
 * Prepares a template for matching. Each path segment gets a part of its own, and `{?a}{&b}` is
 * joined so that the order of the query does not matter.
 */
export function matchableParts(parts: readonly Part[]): Part[] {
  const result: (string | Expression)[] = [];
  for (const part of parts) {
    const previous = result.at(-1);
    if (typeof part === "string") result.push(part);
    else if (part.operator.first === "/" || part.operator.first === ".") {
      result.push(...part.variables.map((variable) => ({ ...part, variables: [variable] })));
    } else if (
      typeof previous === "object" &&
      part.operator.named &&
      part.operator.first === previous.operator.separator
    ) {
      result[result.length - 1] = {
        ...previous,
        joined: true,
        variables: [...previous.variables, ...part.variables],
      };
    } else result.push(part);
  }
  return result;
}

/**
 * Returns a test for the ASCII characters that an expression may match. A strict match allows only
 * those that expansion writes. A lenient one allows all but the URI's delimiters, because people
 * type `users://ann@example.com` unescaped.
 */
function allowedCharacters(
  { operator, variables }: Expression,
  strict: boolean,
): (code: number) => boolean {
  if (operator.reserved) return () => true;
  const explode = variables.some((variable) => variable.explode);
  const own = explode || operator.named ? `=${operator.separator}` : "";
  const structure = operator.separator === "&" ? "#" : "/?#";
  return (code) => {
    const character = String.fromCharCode(code);
    if (own.includes(character)) return true;
    if (character === "." && operator.first === ".") return !strict;
    return strict ? EXPANSION_CHARACTERS[code] === true : !structure.includes(character);
  };
}

const EXPANSION_CHARACTERS = Array.from({ length: 128 }, (_, code) =>
  /[\w.~%,-]/.test(String.fromCharCode(code)),
);

/** Splits a URI into the text of each part, or returns undefined if the parts cannot match it. */
function splitUri(parts: readonly Part[], uri: string, strict: boolean): string[] | undefined {
  // fits[i][at] is 1 if the parts from i on can match the URI from `at` to its end.
  const fits = Array.from({ length: parts.length + 1 }, () => new Uint8Array(uri.length + 1));
  fits[parts.length]![uri.length] = 1;
  for (let index = parts.length - 1; index >= 0; index--) {
    const [part, here, rest] = [parts[index]!, fits[index]!, fits[index + 1]!];
    if (typeof part === "string") {
      for (let at = 0; at <= uri.length; at++) {
        if (rest[at + part.length] && uri.startsWith(part, at)) here[at] = 1;
      }
      continue;
    }
    const isAllowed = allowedCharacters(part, strict);
    const { first } = part.operator;
    let bodyFits = false;
    for (let at = uri.length; at >= 0; at--) {
      const opens = bodyFits && opensWith(part, uri[at]);
      bodyFits = rest[at] === 1 || (bodyFits && isAllowed(uri.charCodeAt(at)));
      if (first === "" ? bodyFits : opens || rest[at]) here[at] = 1;
    }
  }
  if (!fits[0]![0]) return undefined;

  let at = 0;
  return parts.map((part, index) => {
    const start = at;
    at =
      typeof part === "string" ? at + part.length : endOf(part, parts[index + 1], fits[index + 1]!);
    return uri.slice(start, at);
  });

  /**
   * Returns where an expression ends. It takes as much as it can, but leaves a following `{.ext}`
   * or `{?query}` its text if there is any.
   */
  function endOf(part: Expression, next: Part | undefined, rest: Uint8Array): number {
    if (part.operator.first !== "" && !opensWith(part, uri[at])) return at;
    const isAllowed = allowedCharacters(part, strict);
    const nextOpens = typeof next === "object" ? next.operator.first : "";
    let longest = at;
    let beforeNext: number | undefined;
    for (let end = at + part.operator.first.length; end <= uri.length; end++) {
      if (rest[end]) longest = end;
      if (rest[end] && uri[end] === nextOpens) beforeNext = end;
      if (!isAllowed(uri.charCodeAt(end))) break;
    }
    return beforeNext ?? longest;
  }
}

function splitPair(item: string): [string, string] {
  const equals = item.includes("=") ? item.indexOf("=") : item.length;
  return [decodeURIComponent(item.slice(0, equals)), decodeURIComponent(item.slice(equals + 1))];
}

function readNamed(
  variables: TemplateVariable[],
  items: string[],
): [TemplateVariable, Value][] | undefined {
  const lists = new Map(variables.map(({ name }) => [decodeURIComponent(name), [] as string[]]));
  const others: [string, string][] = [];
  for (const [name, value] of items.filter(Boolean).map(splitPair)) {
    if (lists.has(name)) lists.get(name)?.push(value);
    else others.push([name, value]);
  }
  const found: [TemplateVariable, Value][] = [];
  for (const variable of variables) {
    const list = lists.get(decodeURIComponent(variable.name)) ?? [];
    if (list.length > 1 && !variable.explode) return undefined;
    if (list[0] !== undefined) found.push([variable, variable.explode ? list : list[0]]);
    else if (variable.explode && others.length > 0)
      found.push([variable, Object.fromEntries(others.splice(0))]);
  }
  return others.length === 0 ? found : undefined;
}

function readPositional(
  operator: TemplateOperator,
  variables: TemplateVariable[],
  items: string[],
): [TemplateVariable, Value][] {
  const exploded = variables.findIndex((variable) => variable.explode);
  const takesSurplus = exploded === -1 ? variables.length - 1 : exploded;
  const surplus = Math.max(0, items.length - variables.length);
  return variables.slice(0, items.length).map((variable, index) => {
    const own = items.splice(0, index === takesSurplus ? surplus + 1 : 1);
    if (!variable.explode) return [variable, decodeURIComponent(own.join(operator.separator))];
    const isObject = own.every((item) => item.includes("="));
    return [
      variable,
      isObject ? Object.fromEntries(own.map(splitPair)) : own.map(decodeURIComponent),
    ];
  });
}

/**
 * Writes a list as an expression without `*` would, so that two uses of a variable can be compared.
 */
function flatten(value: Value): string {
  return Array.isArray(value) ? value.join() : textOf(value);
}

function readVariables(parts: readonly Part[], texts: string[]): Record<string, Value> | undefined {
  const values = new Map<string, Value>();
  const prefixes: [TemplateVariable, Value][] = [];
  for (const [index, part] of parts.entries()) {
    const text = texts[index] ?? "";
    if (typeof part === "string" || (text === "" && part.operator.first !== "")) continue;
    const { operator, variables } = part;
    const items = text.slice(operator.first.length).split(operator.separator);
    const found = operator.named
      ? readNamed(variables, items)
      : readPositional(operator, variables, items);
    if (!found) return undefined;
    for (const [variable, value] of found) {
      if (variable.maxLength) prefixes.push([variable, value]);
      else if (flatten(values.get(variable.name) ?? value) !== flatten(value)) return undefined;
      else values.set(variable.name, value);
    }
  }
  for (const [{ name, maxLength }, prefix] of prefixes) {
    const whole = values.get(name) ?? prefix;
    if ([...flatten(whole)].slice(0, maxLength).join("") !== prefix) return undefined;
    values.set(name, whole);
  }
  return Object.fromEntries(values);
}

/**
 * Returns the variables with which a template expands to this URI, or undefined if there are none.
 * The parts must come from `matchableParts`.
 */
export function matchTemplate(
  parts: readonly Part[],
  given: string,
): Record<string, Value> | undefined {
  try {
    // A template's literal text is stored escaped, so the URI is escaped in the same way.
    const uri = given.replace(/[^!-~]+/g, encodeURIComponent);
    if (typeof parts[0] === "string" && !uri.startsWith(parts[0])) return undefined;
    const attempt = (strict: boolean): Record<string, Value> | undefined => {
      const texts = splitUri(parts, uri, strict);
      return texts && readVariables(parts, texts);
    };
    return attempt(true) ?? attempt(false);
  } catch {
    // No expansion writes a percent sign that is not followed by valid UTF-8, so nothing matches.
    return undefined;
  }
}
