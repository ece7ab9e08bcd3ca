// Spec: https://modelcontextprotocol.io/specification/2026-07-28/schema
import { dig } from "../../transcript/json.js";
import { STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import * as format from "./formats.js";
import {
  all,
  anyObject,
  anything,
  array,
  boolean,
  either,
  integer,
  is,
  object,
  oneOf,
  record,
  string,
  tagged,
  type Fields,
  type Shape,
} from "./shape.js";

/** The shapes that one revision's messages are built from. */
export interface Parts {
  /** Returns the fields if this revision is between `first` and `last`, and otherwise no fields. */
  from(first: SpecRevision, fields: Fields, last?: SpecRevision): Fields;
  /** Returns the shape of a `_meta` object with these reserved keys. */
  meta(reserved?: Fields): Shape;
  role: Shape;
  implementation: Shape;
  clientCapabilities: Shape;
  serverCapabilities: Shape;
  /** The shapes of text, image and audio content, by `type`. */
  media: Fields;
  content: Shape;
  contents: Shape;
  structured: Shape;
  resource: Shape;
  template: Shape;
  prompt: Shape;
  tool: Shape;
}

type From = Parts["from"];

function capabilities(from: From): Pick<Parts, "clientCapabilities" | "serverCapabilities"> {
  const flags = (...names: string[]): Shape =>
    object(Object.fromEntries(names.map((name) => [`${name}?`, anyObject])));
  const tasks = (requests: Fields): Fields => {
    const shape = all(flags("list", "cancel"), object({ "requests?": object(requests) }));
    return from("2025-11-25", { "tasks?": shape }, "2025-11-25");
  };
  const changes = { "listChanged?": boolean };
  const shared = {
    "experimental?": record(anyObject),
    ...from(STATELESS, { "extensions?": record(anyObject, format.extensionKey) }),
  };
  return {
    clientCapabilities: object({
      ...shared,
      "roots?": object(from("2024-11-05", changes, "2025-11-25")),
      "sampling?": anyObject,
      ...from("2025-06-18", { "elicitation?": anyObject }),
      ...from("2025-11-25", {
        "sampling?": flags("context", "tools"),
        "elicitation?": flags("form", "url"),
      }),
      ...tasks({ "sampling?": flags("createMessage"), "elicitation?": flags("create") }),
    }),
    serverCapabilities: object({
      ...shared,
      "logging?": anyObject,
      "prompts?": object(changes),
      "resources?": object({ ...changes, "subscribe?": boolean }),
      "tools?": object(changes),
      ...from("2025-03-26", { "completions?": anyObject }),
      ...tasks({ "tools?": flags("call") }),
    }),
  };
}

function toolFields(from: From): Fields {
  const dialect = from("2025-11-25", { "$schema?": string });
  const described = { "properties?": record(anyObject), "required?": array(string) };
  const objectSchema = object({
    type: oneOf("object"),
    ...dialect,
    ...from("2024-11-05", described, "2025-11-25"),
  });
  const annotations = object({
    "title?": string,
    "readOnlyHint?": boolean,
    "destructiveHint?": boolean,
    "idempotentHint?": boolean,
    "openWorldHint?": boolean,
  });
  const execution = object({ "taskSupport?": oneOf("forbidden", "optional", "required") });
  return {
    inputSchema: objectSchema,
    ...from("2025-03-26", { "annotations?": annotations }),
    ...from("2025-06-18", { "outputSchema?": objectSchema }),
    ...from("2025-11-25", { "execution?": execution }, "2025-11-25"),
    ...from(STATELESS, { "outputSchema?": object(dialect) }),
  };
}

/** Returns the parts as a revision defines them. */
export function partsOf(revision: SpecRevision): Parts {
  const from: From = (first, fields, last = STATELESS) =>
    revision >= first && revision <= last ? fields : {};
  const meta = (reserved: Fields = {}): Shape => {
    const keys = record(anything, revision >= "2025-06-18" ? format.metaKey : undefined);
    return all(keys, object(reserved));
  };
  const role = oneOf("user", "assistant");
  const withMeta = from("2025-06-18", { "_meta?": meta() });
  const named = { name: string, ...from("2025-06-18", { "title?": string }) };
  const icon = object({
    src: all(format.iconSource, format.uri),
    "mimeType?": format.mimeType,
    "sizes?": array(string),
    "theme?": oneOf("light", "dark"),
  });
  const icons = from("2025-11-25", { "icons?": array(icon) });
  const listed = { ...named, "description?": string, ...icons, ...withMeta };
  const annotations = object({
    "audience?": array(role),
    "priority?": format.fraction,
    ...from("2025-06-18", { "lastModified?": format.timestamp }),
  });
  const annotated = { "annotations?": annotations, ...withMeta };
  const located = { uri: format.uri, "mimeType?": format.mimeType };
  const resource = object({ ...listed, ...annotated, ...located, "size?": integer });
  const contents = all(
    either(
      object({ ...located, ...withMeta, text: string }),
      object({ ...located, ...withMeta, blob: format.base64 }),
    ),
    is(
      "text or a blob, not both",
      (value) => ["text", "blob"].some((name) => typeof dig(value, name) !== "string"),
      "text-or-blob",
    ),
  );
  const binary = object({ data: format.base64, mimeType: format.mimeType, ...annotated });
  const media = {
    text: object({ text: string, ...annotated }),
    image: binary,
    ...from("2025-03-26", { audio: binary }),
  };
  const argument = object({ ...named, "description?": string, "required?": boolean });
  return {
    from,
    meta,
    role,
    ...capabilities(from),
    implementation: object({
      ...named,
      version: string,
      ...icons,
      ...from("2025-11-25", { "description?": string, "websiteUrl?": format.uri }),
    }),
    media,
    content: tagged("type", {
      ...media,
      resource: object({ resource: contents, ...annotated }),
      ...from("2025-06-18", { resource_link: resource }),
    }),
    contents,
    structured: revision === STATELESS ? anything : anyObject,
    resource,
    template: object({
      ...listed,
      ...annotated,
      uriTemplate: format.uriTemplate,
      "mimeType?": format.mimeType,
    }),
    prompt: object({ ...listed, "arguments?": array(argument) }),
    tool: object({ ...listed, ...toolFields(from) }),
  };
}
