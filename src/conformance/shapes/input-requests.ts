// Spec: https://modelcontextprotocol.io/specification/2026-07-28/schema
import { STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import * as format from "./formats.js";
import type { Parts } from "./parts.js";
import {
  anyObject,
  array,
  boolean,
  either,
  integer,
  number,
  object,
  oneOf,
  record,
  string,
  tagged,
  type Fields,
  type Shape,
} from "./shape.js";

/** The shape of a server's request for input: each form of its parameters, and its result. */
export interface InputRequestShape {
  forms: Fields[];
  result: Fields;
}

function formField({ from }: Parts, revision: SpecRevision): Shape {
  const labelled = { "title?": string, "description?": string };
  const preset = (shape: Shape): Fields => from("2025-11-25", { "default?": shape });
  const text = { ...labelled, type: oneOf("string"), ...preset(string) };
  const titled = array(object({ const: string, title: string }));
  const plain = [
    object({
      ...text,
      "minLength?": integer,
      "maxLength?": integer,
      "format?": oneOf("email", "uri", "date", "date-time"),
    }),
    object({
      ...labelled,
      type: oneOf("number", "integer"),
      "minimum?": number,
      "maximum?": number,
      ...preset(number),
    }),
    object({ ...labelled, type: oneOf("boolean"), "default?": boolean }),
    object({ ...text, enum: array(string), "enumNames?": array(string) }),
  ];
  if (revision < "2025-11-25") return either(...plain);
  return either(
    ...plain,
    object({ ...text, enum: array(string) }),
    object({ ...text, oneOf: titled }),
    object({
      ...labelled,
      type: oneOf("array"),
      "minItems?": integer,
      "maxItems?": integer,
      "default?": array(string),
      items: either(
        object({ type: oneOf("string"), enum: array(string) }),
        object({ anyOf: titled }),
      ),
    }),
  );
}

function elicitation(parts: Parts, revision: SpecRevision): InputRequestShape {
  const { from } = parts;
  const hasModes = revision >= "2025-11-25";
  const form = {
    message: string,
    ...from("2025-11-25", { "mode?": oneOf("form") }),
    requestedSchema: object({
      type: oneOf("object"),
      properties: record(formField(parts, revision)),
      "required?": array(string),
      ...from("2025-11-25", { "$schema?": string }),
    }),
  };
  const url = {
    mode: oneOf("url"),
    message: string,
    url: format.uri,
    ...from("2025-11-25", { elicitationId: string }, "2025-11-25"),
  };
  const value = either(string, number, boolean, ...(hasModes ? [array(string)] : []));
  return {
    forms: hasModes ? [form, url] : [form],
    result: { action: oneOf("accept", "decline", "cancel"), "content?": record(value) },
  };
}

function sampling(parts: Parts, revision: SpecRevision): InputRequestShape {
  const { from, meta, role } = parts;
  const block = tagged("type", {
    ...parts.media,
    ...from("2025-11-25", {
      tool_use: object({ id: string, name: string, input: anyObject, "_meta?": meta() }),
      tool_result: object({
        toolUseId: string,
        content: array(parts.content),
        "structuredContent?": parts.structured,
        "isError?": boolean,
        "_meta?": meta(),
      }),
    }),
  });
  const message = {
    role,
    content: revision >= "2025-11-25" ? either(block, array(block)) : block,
    ...from("2025-11-25", { "_meta?": meta() }),
  };
  const params = {
    messages: array(object(message)),
    maxTokens: integer,
    "modelPreferences?": object({
      "hints?": array(object({ "name?": string })),
      "costPriority?": format.fraction,
      "speedPriority?": format.fraction,
      "intelligencePriority?": format.fraction,
    }),
    "systemPrompt?": string,
    "includeContext?": oneOf("none", "thisServer", "allServers"),
    "temperature?": number,
    "stopSequences?": array(string),
    "metadata?": anyObject,
    ...from("2025-11-25", {
      "tools?": array(parts.tool),
      "toolChoice?": object({ "mode?": oneOf("auto", "required", "none") }),
    }),
  };
  return { forms: [params], result: { ...message, model: string, "stopReason?": string } };
}

/** Returns the shapes of a revision's input requests, by method. */
export function inputRequestShapesOf(
  parts: Parts,
  revision: SpecRevision,
): Map<string, InputRequestShape> {
  const { from, meta } = parts;
  const root = object({
    uri: format.uri,
    "name?": string,
    ...from("2025-06-18", { "_meta?": meta() }),
  });
  const roots = { forms: [from(STATELESS, { "_meta?": meta() })], result: { roots: array(root) } };
  const shapes = new Map([
    ["sampling/createMessage", sampling(parts, revision)],
    ["roots/list", roots],
  ]);
  if (revision >= "2025-06-18") shapes.set("elicitation/create", elicitation(parts, revision));
  return shapes;
}
