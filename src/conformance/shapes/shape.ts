// A small language for describing messages. A shape is a function that tests a value, and the
// functions below combine shapes. Each constraint has a topic, so that one pass over a message
// serves several rules: a bad URI and bad base64 in one result break different rules.
import { clip, isRecord, show } from "../../transcript/json.js";
import { isInteger, isNumber } from "../../transcript/numbers.js";

/**
 * The rule that a constraint on a value is reported under. The topic `shape` stands for the rule
 * about the message that holds the value.
 */
export type ShapeTopic =
  | "shape"
  | "result-type"
  | "cache-hints"
  | "completion-limit"
  | "base64"
  | "mime"
  | "uri"
  | "uri-template"
  | "timestamp"
  | "meta-key"
  | "extension-key"
  | "icon"
  | "text-or-blob";

/** A constraint that a value did not meet. */
export interface ShapeProblem {
  topic: ShapeTopic;
  expected: string;
  actual: string;
}

/** The result of applying a shape to a value. */
export interface Inspection {
  problems: ShapeProblem[];
  /** The topics of all the constraints that were tested, whether or not they were met. */
  topics: Set<ShapeTopic>;
}

/** A function that tests a value, and adds the problems that it finds to an inspection. */
export type Shape = (value: unknown, path: string, into: Inspection) => void;

/** The shapes of an object's members, by name. A name that ends in `?` is optional. */
export type Fields = Record<string, Shape>;

const MAX_PROBLEMS = 20;

function addProblem(
  into: Inspection,
  topic: ShapeTopic,
  path: string,
  wanted: string,
  value: unknown,
): void {
  if (into.problems.length >= MAX_PROBLEMS) return;
  into.problems.push({ topic, expected: `${path} to be ${wanted}`, actual: show(value) });
}

/** Applies a shape to a value. `path` names the value in the problems that are found. */
export function inspect(shape: Shape, value: unknown, path: string): Inspection {
  const inspection: Inspection = { problems: [], topics: new Set() };
  shape(value, path, inspection);
  return inspection;
}

/** A value that passes a test. */
export function is(
  wanted: string,
  test: (value: unknown) => boolean,
  topic: ShapeTopic = "shape",
): Shape {
  return (value, path, into) => {
    into.topics.add(topic);
    if (!test(value)) addProblem(into, topic, path, wanted, value);
  };
}

/** Any string. */
export const string = is("a string", (value) => typeof value === "string");
/** Any number. */
export const number = is("a number", isNumber);
/** Any whole number. */
export const integer = is("an integer", isInteger);
/** True or false. */
export const boolean = is("true or false", (value) => typeof value === "boolean");
/** Any value that is present. */
export const anything = is("present", (value) => value !== undefined);
/** Any object. */
export const anyObject = is("an object", isRecord);

/** One of a few strings. */
export function oneOf(...allowed: unknown[]): Shape {
  return is(allowed.map(show).join(" or "), (value) => allowed.includes(value));
}

/** A value that has every one of these shapes. */
export function all(...shapes: Shape[]): Shape {
  return (value, path, into) => shapes.forEach((shape) => shape(value, path, into));
}

/** A string in a certain format. A wrong format is reported under its own topic. */
export function formatted(
  topic: ShapeTopic,
  wanted: string,
  test: (text: string) => boolean,
): Shape {
  const format = is(wanted, (value) => test(String(value)), topic);
  return (value, path, into) => (typeof value === "string" ? format : string)(value, path, into);
}

/** An array of one shape. */
export function array(item: Shape): Shape {
  return (value, path, into) => {
    if (!Array.isArray(value)) return addProblem(into, "shape", path, "an array", value);
    value.forEach((element, index) => item(element, `${path}[${index}]`, into));
  };
}

/** An object whose members all have one shape. */
export function record(member: Shape, key?: Shape): Shape {
  return (value, path, into) => {
    if (!isRecord(value)) return addProblem(into, "shape", path, "an object", value);
    for (const [name, held] of Object.entries(value)) {
      key?.(name, `a key of ${path}`, into);
      member(held, `${path}.${clip(name, 60)}`, into);
    }
  };
}

/** An object with these members. Others may be present: the protocol is open to extension. */
export function object(fields: Fields): Shape {
  const listed = Object.entries(fields).map(([name, shape]) => ({
    name: name.replace(/\?$/, ""),
    optional: name.endsWith("?"),
    shape,
  }));
  return (value, path, into) => {
    if (!isRecord(value)) return addProblem(into, "shape", path, "an object", value);
    for (const { name, optional, shape } of listed) {
      if (!optional || value[name] !== undefined) shape(value[name], `${path}.${name}`, into);
    }
  };
}

/** An object in which one member says which shape it has. */
export function tagged(tag: string, shapes: Fields): Shape {
  const known = new Map<unknown, Shape>(Object.entries(shapes));
  const unknown = object({ [tag]: oneOf(...known.keys()) });
  return (value, path, into) =>
    ((isRecord(value) && known.get(value[tag])) || unknown)(value, path, into);
}

/**
 * A value that has one of these shapes. If it has none, the closest one's problems are reported.
 */
export function either(...shapes: Shape[]): Shape {
  const problemCount = ({ problems }: Inspection): number =>
    problems.filter(({ topic }) => topic === "shape").length;
  return (value, path, into) => {
    const best = shapes
      .map((shape) => inspect(shape, value, path))
      .reduce((nearest, next) => (problemCount(next) < problemCount(nearest) ? next : nearest));
    into.problems.push(...best.problems.slice(0, MAX_PROBLEMS - into.problems.length));
    best.topics.forEach((topic) => into.topics.add(topic));
  };
}
