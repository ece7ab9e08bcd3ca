// Function calling, as three model APIs spell it. The shapes are those of their own packages.
import { isObject, type JsonObject } from "../jsonrpc/json.js";
import type { CallToolResult, ContentBlock, Tool } from "../protocol/model.js";
import { quote } from "../protocol/text.js";
import { textOf } from "./budget.js";
import type { Named } from "./options.js";
import { parametersOf, type Parameters } from "./parameters.js";

const ANTHROPIC_IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"] as const;
const GEMINI_IMAGES = ["image/jpeg", "image/png", "image/webp"];
const GEMINI_DECLARATIONS = 512;

type Heading = { name: string; description?: string };
type AnthropicImage = (typeof ANTHROPIC_IMAGES)[number];
type AnthropicBlock =
  | { type: "text"; text: string }
  | { type: "image"; source: { type: "base64"; media_type: AnthropicImage; data: string } };

/** For each API: an item of a request's `tools`, a model's message, and a message that answers it. */
export interface ModelFormats {
  /** Chat Completions, which compatible endpoints also speak. */
  openai: {
    tool: { type: "function"; function: Heading & { parameters: Parameters } };
    message: {
      role: "assistant";
      tool_calls?: readonly { id: string; function?: { name: string; arguments: string } }[] | null;
    };
    reply: { role: "tool"; tool_call_id: string; content: string };
  };
  anthropic: {
    tool: Heading & { input_schema: Parameters };
    message: {
      content: string | readonly { type: string; id?: string; name?: string; input?: unknown }[];
    };
    reply: {
      role: "user";
      content: {
        type: "tool_result";
        tool_use_id: string;
        content: AnthropicBlock[];
        is_error: boolean;
      }[];
    };
  };
  gemini: {
    tool: { functionDeclarations: (Heading & { parametersJsonSchema: Parameters })[] };
    message: {
      role?: string;
      parts?: readonly {
        text?: string;
        functionCall?: { id?: string; name?: string; args?: unknown };
      }[];
    };
    reply: {
      role: "user";
      parts: {
        functionResponse: {
          id?: string;
          name: string;
          response: JsonObject;
          parts?: { inlineData: { mimeType: string; data: string } }[];
        };
      }[];
    };
  };
}

/** A call as a model wrote it. Its arguments may be anything. */
interface ModelCall {
  id?: string;
  name?: string;
  args?: unknown;
}

/** A call with its result. */
export type Answered = ModelCall & { result: CallToolResult };

interface Format<Api extends keyof ModelFormats> {
  tools(tools: Named<Tool>[]): ModelFormats[Api]["tool"][];
  calls(message: ModelFormats[Api]["message"]): ModelCall[];
  replies(answered: Answered[]): ModelFormats[Api]["reply"][];
}

/** Half a character is valid JSON, but has no UTF-8. */
const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "\ufffd");

function headingOf({ name, definition }: Named<Tool>): Heading {
  const description = [definition.description, definition.title].find(
    (text) => text && typeof text === "string",
  );
  return description ? { name, description: wellFormed(description) } : { name };
}

function allText(content: readonly ContentBlock[]): string {
  return wellFormed(content.map(textOf).join("\n"));
}

/** An API refuses every later request of a conversation that holds an image it cannot decode. */
function isImage(block: ContentBlock): block is ContentBlock & { type: "image" } {
  return block.type === "image" && /^[A-Za-z0-9+/]+={0,2}$/.test(block.data);
}

/** A model takes an empty result for a failure, or an API refuses it. */
function contentOf({ content, isError }: CallToolResult): ContentBlock[] {
  const said = content.filter((block) => textOf(block).trim() !== "");
  const text = isError ? "The tool failed, and gave no reason." : "Done. The tool gave no output.";
  return said.length > 0 ? said : [{ type: "text", text }];
}

const openai: Format<"openai"> = {
  tools: (tools) =>
    tools.map((tool) => ({
      type: "function",
      function: { ...headingOf(tool), parameters: parametersOf(tool.definition.inputSchema) },
    })),
  calls: ({ tool_calls: calls }) =>
    (calls ?? []).map(({ id, function: call }) => ({
      id,
      name: call?.name,
      args: call?.arguments,
    })),
  replies: (answered) =>
    answered.map(({ id = "", result }) => ({
      role: "tool",
      tool_call_id: id,
      content: (result.isError ? "Error: " : "") + allText(contentOf(result)),
    })),
};

function anthropicBlock(block: ContentBlock): AnthropicBlock {
  if (isImage(block)) {
    const media_type = ANTHROPIC_IMAGES.find((type) => type === block.mimeType);
    if (media_type)
      return { type: "image", source: { type: "base64", media_type, data: block.data } };
  }
  return { type: "text", text: allText([block]) };
}

const anthropic: Format<"anthropic"> = {
  tools: (tools) =>
    tools.map((tool) => ({
      ...headingOf(tool),
      input_schema: parametersOf(tool.definition.inputSchema),
    })),
  calls: ({ content }) =>
    (typeof content === "string" ? [] : (content ?? []))
      .filter(({ type }) => type === "tool_use")
      .map(({ id, name, input }) => ({ id, name, args: input })),
  replies: (answered) => [
    {
      role: "user",
      content: answered.map(({ id = "", result }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: contentOf(result).map(anthropicBlock),
        is_error: Boolean(result.isError),
      })),
    },
  ],
};

function geminiPart({
  id,
  name = "",
  result,
}: Answered): ModelFormats["gemini"]["reply"]["parts"][0] {
  const parts = [];
  const others = [];
  for (const block of contentOf(result)) {
    if (isImage(block) && GEMINI_IMAGES.includes(block.mimeType)) {
      parts.push({ inlineData: { mimeType: block.mimeType, data: block.data } });
    } else others.push(block);
  }
  const response = { [result.isError ? "error" : "output"]: allText(others) };
  return { functionResponse: { ...(id && { id }), name, response, ...(parts[0] && { parts }) } };
}

const gemini: Format<"gemini"> = {
  tools(tools) {
    if (tools.length > GEMINI_DECLARATIONS) {
      throw new RangeError(
        `Gemini takes ${GEMINI_DECLARATIONS} functions, and there are ${tools.length}. ` +
          "Choose among them with the allow option.",
      );
    }
    const functionDeclarations = tools.map((tool) => ({
      ...headingOf(tool),
      parametersJsonSchema: parametersOf(tool.definition.inputSchema),
    }));
    return tools.length === 0 ? [] : [{ functionDeclarations }];
  },
  calls: ({ parts }) => (parts ?? []).flatMap(({ functionCall }) => functionCall ?? []),
  replies: (answered) => [{ role: "user", parts: answered.map(geminiPart) }],
};

const FORMATS: { [Api in keyof ModelFormats]: Format<Api> } = { openai, anthropic, gemini };

/** The conversions for one API. */
export function formatOf<Api extends keyof ModelFormats>(api: Api): Format<Api> {
  if (Object.hasOwn(FORMATS, api)) return FORMATS[api];
  throw new TypeError(`There is no format ${quote(api)}. Use: ${Object.keys(FORMATS).join(", ")}.`);
}

/** The calls in a model's message. To find none in the wrong object would end a loop without a word. */
export function callsIn<Api extends keyof ModelFormats>(
  api: Api,
  message: ModelFormats[Api]["message"],
): ModelCall[] {
  const format = formatOf(api);
  const given: JsonObject = isObject(message) ? message : {};
  if (
    !["role", "content", "parts", "tool_calls"].some((key) => key in given) ||
    isObject(given.content)
  ) {
    throw new TypeError(
      "runToolCalls takes the model's message: choices[0].message for openai, " +
        "the response for anthropic, candidates[0].content for gemini.",
    );
  }
  const calls = format.calls(message);
  if (calls.length > 0) return calls;
  const other = Object.entries(FORMATS).find(([, one]) => one.calls(message as never).length > 0);
  if (!other) return [];
  throw new TypeError(
    `This message's calls are in the format ${quote(other[0])}, not ${quote(api)}.`,
  );
}
