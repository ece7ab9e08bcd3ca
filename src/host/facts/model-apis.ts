// What each model API accepts. An API refuses a whole request for one tool or one image that breaks
// a rule here. The facts were read, and none was tried against a provider. A fact that is absent is
// not known, which does not mean that the API has no such limit.
import type { Fact } from "./fact.js";

/** The facts about one model API. */
export interface ModelApiFacts {
  /** The API's name, as a person would write it. */
  title: string;
  /** The characters of a tool's name. */
  toolName: Fact<RegExp>;
  maxToolNameLength: Fact<number>;
  maxTools?: Fact<number>;
  maxDescriptionLength?: Fact<number>;
  /** The dialect of JSON Schema against whose meta-schema a tool's schema is checked. */
  dialect?: Fact<"2020-12">;
  /** Whether a keyword with a value of the wrong type is refused, whatever the dialect. */
  refusesInvalidSchema?: Fact<true>;
  /** Whether the root of a tool's schema must have `"type": "object"`. */
  needsObjectRoot: Fact<true>;
  /** The characters and the length of a property's name. */
  propertyName?: Fact<RegExp>;
  /** The keywords that the root of a tool's schema may not have. */
  refusedRootKeywords?: Fact<readonly string[]>;
  refusesArrayWithoutItems?: Fact<true>;
  /** The pieces of syntax that a `pattern` may not have. */
  refusedPatternSyntax?: Fact<readonly string[]>;
  /** Whether a schema may refer to itself only by way of something that a value can leave out. */
  refusesRequiredRecursion?: Fact<true>;
  /** Whether the AI SDK's provider refuses `"$ref": "#"`, and an enum that is not of one plain type. */
  aiSdkConvertsToOpenApi?: Fact<true>;
  /** The most levels of schemas within schemas. */
  maxSchemaDepth?: Fact<number>;
  /** Whether optional properties become required unless a tool says `strict: false`. */
  strictByDefault?: Fact<true>;
  /** The tool results that may hold an image. */
  imagesInResults: Fact<"none" | "successes" | "all">;
  /** The first generation of models for which `imagesInResults` holds. */
  imagesInResultsSince?: Fact<number>;
  imageTypes: Fact<readonly string[]>;
  refusesMislabelledImage?: Fact<true>;
  refusesAnimatedGif?: Fact<true>;
  /** The most characters of one image in base64. */
  maxImageBase64Length: Fact<number>;
  /** The most pixels along either side of an image. */
  maxImageSide?: Fact<number>;
  /** The most images in one request. */
  maxImages?: Fact<number>;
}

const documented = <const Value>(value: Value, source: string): Fact<Value> => ({ value, source });
const reported = <const Value>(value: Value, source: string): Fact<Value> => ({
  value,
  source,
  reported: true,
});
const butNotAlways = <Value>(fact: Fact<Value>, caveat: string): Fact<Value> => ({
  ...fact,
  caveat,
});
const base64LengthOf = (bytes: number): number => Math.floor(bytes / 3) * 4;

const GITHUB = "https://github.com";
const OPENAI_TYPES = `${GITHUB}/openai/openai-node/blob/master/src/resources`;
const OPENAI_VISION = "https://platform.openai.com/docs/guides/images-vision";
const ANTHROPIC_TYPES = `${GITHUB}/anthropics/anthropic-sdk-typescript/blob/main/src/resources`;
const ANTHROPIC_VISION = "https://docs.anthropic.com/en/docs/vision";
const GEMINI_TYPES = `${GITHUB}/googleapis/js-genai/blob/main/src/types.ts`;
const GEMINI_FUNCTIONS = "https://ai.google.dev/gemini-api/docs/function-calling";
const OLDER_FIELD = "this is known of the field parameters, and not of parametersJsonSchema";
const VERTEX = "https://docs.cloud.google.com";

/** OpenAI's two APIs are taken to share these limits, though most reports are of the older one. */
const OPENAI = {
  toolName: documented(/^[\w-]+$/, `${OPENAI_TYPES}/shared.ts`),
  maxToolNameLength: documented(64, `${OPENAI_TYPES}/shared.ts`),
  maxTools: reported(128, `${GITHUB}/zed-industries/zed/issues/32946`),
  // The later report is https://github.com/run-llama/llama_index/pull/18784.
  maxDescriptionLength: butNotAlways(
    reported(1024, `${GITHUB}/getsentry/sentry-mcp/issues/106`),
    "a later report says that the limit was lifted",
  ),
  refusesInvalidSchema: reported(true, `${GITHUB}/smallmain/vscode-unify-chat-provider/issues/162`),
  needsObjectRoot: reported(true, `${GITHUB}/enechange/collmbo/pull/384`),
  refusedRootKeywords: reported(
    ["allOf", "anyOf", "oneOf", "not", "enum", "const"],
    `${GITHUB}/feigeCode/navop/issues/247`,
  ),
  refusesArrayWithoutItems: reported(true, `${GITHUB}/spacelift-io/spacectl/issues/402`),
  // Users report that OpenAI compiles a pattern with Python's `re`, which has none of the syntax
  // from `(?<` on. The lookarounds are in https://github.com/vercel/ai/pull/21037.
  refusedPatternSyntax: butNotAlways(
    reported(
      ["(?=", "(?!", "(?<", "\\p", "\\P", "\\u{", "\\c"],
      `${GITHUB}/BerriAI/litellm/pull/40485`,
    ),
    "some reports are of strict mode, and some clients remove such patterns",
  ),
  // These three were read as users quote them from the page.
  imageTypes: reported(["image/jpeg", "image/png", "image/gif", "image/webp"], OPENAI_VISION),
  refusesAnimatedGif: reported(true, OPENAI_VISION),
  maxImageBase64Length: reported(base64LengthOf(20_000_000), OPENAI_VISION),
};

/** The facts, by the name of the API's format. */
export const MODEL_API_FACTS: Readonly<
  Record<"openai" | "openai-responses" | "anthropic" | "gemini", ModelApiFacts>
> = {
  openai: {
    title: "OpenAI Chat Completions",
    ...OPENAI,
    imagesInResults: documented("none", `${OPENAI_TYPES}/chat/completions/completions.ts`),
  },
  "openai-responses": {
    title: "OpenAI Responses",
    ...OPENAI,
    // This was read as users quote it from the page.
    strictByDefault: reported(true, "https://platform.openai.com/docs/guides/function-calling"),
    imagesInResults: documented("all", `${OPENAI_TYPES}/responses/responses.ts`),
  },
  anthropic: {
    title: "Anthropic Messages",
    // The package states these two only for the custom tools of its agents.
    toolName: documented(/^[\w-]+$/, `${ANTHROPIC_TYPES}/beta/agents/agents.ts`),
    maxToolNameLength: documented(128, `${ANTHROPIC_TYPES}/beta/agents/agents.ts`),
    dialect: documented("2020-12", `${ANTHROPIC_TYPES}/messages/messages.ts`),
    needsObjectRoot: documented(true, `${ANTHROPIC_TYPES}/messages/messages.ts`),
    propertyName: reported(/^[\w.-]{1,64}$/, `${GITHUB}/anthropics/claude-code/issues/79418`),
    refusedRootKeywords: reported(
      ["allOf", "anyOf", "oneOf"],
      `${GITHUB}/anthropics/claude-code/issues/44788`,
    ),
    imagesInResults: reported("successes", `${GITHUB}/vellum-ai/vellum-assistant/pull/18387`),
    imageTypes: documented(
      ["image/jpeg", "image/png", "image/gif", "image/webp"],
      `${ANTHROPIC_TYPES}/messages/messages.ts`,
    ),
    refusesMislabelledImage: reported(true, `${GITHUB}/anthropics/claude-code/issues/15746`),
    maxImageBase64Length: reported(5 * 1024 * 1024, `${GITHUB}/lobehub/lobehub/pull/14711`),
    maxImageSide: documented(8000, ANTHROPIC_VISION),
    maxImages: documented(100, ANTHROPIC_VISION),
  },
  gemini: {
    title: "Gemini generateContent",
    toolName: documented(/^[A-Za-z_][\w.:-]*$/, GEMINI_TYPES),
    maxToolNameLength: documented(64, GEMINI_TYPES),
    maxTools: documented(512, GEMINI_TYPES),
    needsObjectRoot: documented(true, GEMINI_TYPES),
    refusesArrayWithoutItems: butNotAlways(
      reported(true, `${GITHUB}/wecode-ai/Wegent/pull/1274`),
      OLDER_FIELD,
    ),
    propertyName: butNotAlways(documented(/^[A-Za-z_]\w{0,63}$/, GEMINI_TYPES), OLDER_FIELD),
    refusesRequiredRecursion: butNotAlways(
      documented(true, GEMINI_TYPES),
      "this is stated for the schema of a response, and only reported of tools",
    ),
    aiSdkConvertsToOpenApi: documented(true, `${GITHUB}/vercel/ai/tree/main/packages/google`),
    // This was read as users quote it from the page.
    maxSchemaDepth: reported(
      32,
      `${VERTEX}/gemini-enterprise-agent-platform/models/tools/function-calling`,
    ),
    imagesInResults: documented("all", GEMINI_FUNCTIONS),
    imagesInResultsSince: documented(3, GEMINI_FUNCTIONS),
    imageTypes: documented(["image/jpeg", "image/png", "image/webp"], GEMINI_FUNCTIONS),
    maxImageBase64Length: documented(
      base64LengthOf(7_000_000),
      `${VERTEX}/vertex-ai/docs/generative-ai/image/image-captioning`,
    ),
  },
};
