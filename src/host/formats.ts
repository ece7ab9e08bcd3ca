// Converts tools, calls and results to and from the formats of three model APIs. The types follow
// those in each API's own package.
import type { CallToolResult, ContentBlock, Tool } from "../protocol/types.js";
import type { JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { blockAsText } from "./budget.js";
import type { CatalogueItem } from "./options.js";
import { parametersOf, type ParametersSchema } from "./parameters.js";

const ANTHROPIC_IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"] as const;
const GEMINI_IMAGES = ["image/jpeg", "image/png", "image/webp"];
const GEMINI_MAX_FUNCTIONS = 512;

type NameAndDescription = { name: string; description?: string };
type AnthropicImage = (typeof ANTHROPIC_IMAGES)[number];
type AnthropicBlock =
  | { type: "text"; text: string }
  | { type: "image"; source: { type: "base64"; media_type: AnthropicImage; data: string } };

type OpenAiChoice = { message: ModelFormats["openai"]["message"]; finish_reason?: string | null };
type GeminiCandidate = { content?: ModelFormats["gemini"]["message"]; finishReason?: string };

/**
 * The types of each API. `tool` is an item of a request's `tools`, `message` is a model's message,
 * `response` is what `runToolCalls` takes, and `reply` is a message that carries results back.
 */
export interface ModelFormats {
  /** This is Chat Completions, which OpenAI-compatible endpoints also use. */
  openai: {
    tool: { type: "function"; function: NameAndDescription & { parameters: ParametersSchema } };
    message: {
      role: "assistant";
      tool_calls?: readonly { id: string; function?: { name: string; arguments: string } }[] | null;
    };
    response:
      { choices: readonly OpenAiChoice[] } | OpenAiChoice | ModelFormats["openai"]["message"];
    reply: { role: "tool"; tool_call_id: string; content: string };
  };
  anthropic: {
    tool: NameAndDescription & { input_schema: ParametersSchema };
    message: {
      content: string | readonly { type: string; id?: string; name?: string; input?: unknown }[];
      stop_reason?: string | null;
    };
    response: ModelFormats["anthropic"]["message"];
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
    tool: {
      functionDeclarations: (NameAndDescription & { parametersJsonSchema: ParametersSchema })[];
    };
    message: {
      role?: string;
      parts?: readonly {
        text?: string;
        functionCall?: {
          id?: string;
          name?: string;
          args?: unknown;
          willContinue?: boolean;
          partialArgs?: readonly unknown[];
        };
      }[];
    };
    response:
      | { candidates?: readonly GeminiCandidate[] }
      | GeminiCandidate
      | ModelFormats["gemini"]["message"];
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
export interface ModelCall {
  id?: string;
  name?: string;
  args?: unknown;
  /** Whether the model wrote nothing after this call, so that a token limit may have cut it off. */
  isLast: boolean;
  /** Whether the API marks this as only a piece of a streamed call. */
  isPartial?: boolean;
}

/** A call with its result. */
export type CallWithResult = ModelCall & { result: CallToolResult };

interface Format<Api extends keyof ModelFormats> {
  tools(tools: CatalogueItem<Tool>[]): ModelFormats[Api]["tool"][];
  calls(message: ModelFormats[Api]["message"]): ModelCall[];
  replies(results: CallWithResult[]): ModelFormats[Api]["reply"][];
}

/** Replaces lone surrogates, which are valid in JSON but cannot be encoded as UTF-8. */
const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "\ufffd");

function nameAndDescriptionOf({ name, definition }: CatalogueItem<Tool>): NameAndDescription {
  const description = [definition.description, definition.title].find(
    (text) => text && typeof text === "string",
  );
  return description ? { name, description: wellFormed(description) } : { name };
}

function allText(content: readonly ContentBlock[]): string {
  return wellFormed(content.map(blockAsText).join("\n"));
}

/**
 * Whether a block is an image in base64. Once a conversation holds an image that an API cannot
 * decode, the API refuses every later request.
 */
function isBase64Image(block: ContentBlock): block is ContentBlock & { type: "image" } {
  return block.type === "image" && /^[A-Za-z0-9+/]+={0,2}$/.test(block.data);
}

/**
 * Returns a result's content, or a note if it has none. A model takes an empty result for a
 * failure, and an API may refuse it.
 */
function nonEmptyContent({ content, isError }: CallToolResult): ContentBlock[] {
  const nonEmpty = content.filter((block) => blockAsText(block).trim() !== "");
  const text = isError ? "The tool failed, and gave no reason." : "Done. The tool gave no output.";
  return nonEmpty.length > 0 ? nonEmpty : [{ type: "text", text }];
}

const openai: Format<"openai"> = {
  tools: (tools) =>
    tools.map((tool) => ({
      type: "function",
      function: {
        ...nameAndDescriptionOf(tool),
        parameters: parametersOf(tool.definition.inputSchema),
      },
    })),
  calls: ({ tool_calls: calls }) =>
    (calls ?? []).map(({ id, function: call }, index, all) => ({
      id,
      name: call?.name,
      args: call?.arguments,
      isLast: index === all.length - 1,
    })),
  replies: (results) =>
    results.map(({ id = "", result }) => ({
      role: "tool",
      tool_call_id: id,
      content: (result.isError ? "Error: " : "") + allText(nonEmptyContent(result)),
    })),
};

function anthropicBlock(block: ContentBlock): AnthropicBlock {
  if (isBase64Image(block)) {
    const media_type = ANTHROPIC_IMAGES.find((type) => type === block.mimeType);
    if (media_type)
      return { type: "image", source: { type: "base64", media_type, data: block.data } };
  }
  return { type: "text", text: allText([block]) };
}

const anthropic: Format<"anthropic"> = {
  tools: (tools) =>
    tools.map((tool) => ({
      ...nameAndDescriptionOf(tool),
      input_schema: parametersOf(tool.definition.inputSchema),
    })),
  calls: ({ content }) =>
    (typeof content === "string" ? [] : (content ?? [])).flatMap(
      ({ type, id, name, input }, index, all) =>
        type === "tool_use" ? { id, name, args: input, isLast: index === all.length - 1 } : [],
    ),
  replies: (results) => [
    {
      role: "user",
      content: results.map(({ id = "", result }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: nonEmptyContent(result).map(anthropicBlock),
        is_error: Boolean(result.isError),
      })),
    },
  ],
};

function geminiPart({
  id,
  name = "",
  result,
}: CallWithResult): ModelFormats["gemini"]["reply"]["parts"][0] {
  const parts = [];
  const others = [];
  for (const block of nonEmptyContent(result)) {
    if (isBase64Image(block) && GEMINI_IMAGES.includes(block.mimeType)) {
      parts.push({ inlineData: { mimeType: block.mimeType, data: block.data } });
    } else others.push(block);
  }
  const response = { [result.isError ? "error" : "output"]: allText(others) };
  return { functionResponse: { ...(id && { id }), name, response, ...(parts[0] && { parts }) } };
}

const gemini: Format<"gemini"> = {
  tools(tools) {
    if (tools.length > GEMINI_MAX_FUNCTIONS) {
      throw new RangeError(
        `Gemini takes ${GEMINI_MAX_FUNCTIONS} functions, and there are ${tools.length}. ` +
          "Choose among them with the allow option.",
      );
    }
    const functionDeclarations = tools.map((tool) => ({
      ...nameAndDescriptionOf(tool),
      parametersJsonSchema: parametersOf(tool.definition.inputSchema),
    }));
    return tools.length === 0 ? [] : [{ functionDeclarations }];
  },
  calls: ({ parts }) =>
    (parts ?? [])
      .filter(({ text, functionCall }) => text || functionCall)
      .flatMap(({ functionCall }, index, all) => {
        if (!functionCall) return [];
        const { id, name, args, willContinue, partialArgs } = functionCall;
        const isPartial = Boolean(willContinue || partialArgs?.length);
        return { id, name, args, isPartial, isLast: index === all.length - 1 };
      }),
  replies: (results) => [{ role: "user", parts: results.map(geminiPart) }],
};

/** The conversions, by API. */
export const MODEL_FORMATS: { [Api in keyof ModelFormats]: Format<Api> } = {
  openai,
  anthropic,
  gemini,
};

/** Returns the conversions for one API. It throws if the API is unknown. */
export function modelFormatOf<Api extends keyof ModelFormats>(api: Api): Format<Api> {
  if (Object.hasOwn(MODEL_FORMATS, api)) return MODEL_FORMATS[api];
  throw new TypeError(
    `There is no format ${quote(api)}. Use: ${Object.keys(MODEL_FORMATS).join(", ")}.`,
  );
}
