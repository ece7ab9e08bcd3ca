// The server that the official suite tests. The names are the ones that its scenarios call.
import { setTimeout as sleep } from "node:timers/promises";
import { Server, ToolError, type ContentBlock, type ServerOptions } from "mcp-tenon";
import { addQuestions } from "./questions.js";
import { addTasks } from "./tasks.js";

const bytes = Buffer.from("not much of a picture");
const image: ContentBlock = {
  type: "image",
  data: bytes.toString("base64"),
  mimeType: "image/png",
};
const text = (text: string): ContentBlock => ({ type: "text", text });
const embedded = (uri: string): ContentBlock => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded text." },
});

export function officialFixture(options: Partial<ServerOptions> = {}) {
  const server = new Server({ name: "tenon-official-fixture", version: "1.0.0", ...options });
  const returning = (name: string, ...content: ContentBlock[]) =>
    server.tool(name, { description: "Returns fixed content." }, () => ({ content }));

  returning("test_simple_text", text("Some text."));
  returning("test_image_content", image);
  returning("test_audio_content", { type: "audio", data: image.data, mimeType: "audio/wav" });
  returning("test_embedded_resource", embedded("test://embedded-resource"));
  returning("test_multiple_content_types", text("Three kinds."), image, embedded("test://mixed"));

  server.tool("test_error_handling", { description: "Fails." }, () => {
    throw new ToolError("This tool always fails.");
  });

  for (const name of ["test_tool_with_logging", "test_logging_tool"]) {
    server.tool(name, { description: "Logs three times." }, async (_, { log }) => {
      for (const step of ["first", "second", "third"]) {
        log("info", step);
        await sleep(50);
      }
      return "Logged.";
    });
  }

  server.tool("test_tool_with_progress", { description: "Counts." }, async (_, { progress }) => {
    for (const done of [0, 50, 100]) {
      progress(done, 100);
      await sleep(50);
    }
    return "Counted.";
  });

  server.tool("test_reconnection", { description: "Outlasts its stream." }, () =>
    sleep(1500, "Finished after the stream was closed."),
  );

  server.tool(
    "test_region",
    {
      description: "Has an argument that is mirrored in a header.",
      inputSchema: {
        type: "object",
        properties: { region: { type: "string", "x-mcp-header": "Region" } },
        required: ["region"],
      },
    },
    ({ region }) => region,
  );

  const string = { type: "string" };
  server.tool(
    "json_schema_2020_12_tool",
    {
      description: "Has a schema that uses much of 2020-12.",
      inputSchema: {
        $schema: "https://json-schema.org/draft/2020-12/schema",
        type: "object",
        $defs: {
          address: {
            $anchor: "addressDef",
            type: "object",
            properties: { street: string, city: string },
          },
        },
        properties: {
          name: string,
          address: { $ref: "#/$defs/address" },
          contactMethod: { type: "string", enum: ["phone", "email"] },
          phone: string,
          email: string,
        },
        allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
        if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
        then: { required: ["phone"] },
        else: { required: ["email"] },
        additionalProperties: false,
      },
    },
    (args) => args,
  );

  for (const [name, list] of [
    ["test_trigger_tool_change", "tools"],
    ["test_trigger_prompt_change", "prompts"],
  ] as const) {
    server.tool(name, { description: "Announces a change." }, () => {
      server.listChanged(list);
      return "Announced.";
    });
  }

  const description = "For the official suite.";
  server.resource("test://static-text", { description }, () => "Static text.");
  server.resource("test://static-binary", { description, mimeType: "image/png" }, () => bytes);
  server.resource("test://watched-resource", { description }, () => "Watched.");
  server.resource("test://template/{id}/data", { description }, ({ id }) => ({ id }));

  const fromUser = (...blocks: ContentBlock[]) => ({
    messages: blocks.map((content) => ({ role: "user" as const, content })),
  });
  server.prompt("test_simple_prompt", { description }, () => "A simple prompt.");
  server.prompt("test_prompt_with_image", { description }, () => fromUser(image, text("Look.")));
  server.prompt(
    "test_prompt_with_arguments",
    {
      description,
      arguments: [
        { name: "arg1", required: true },
        { name: "arg2", required: true },
      ],
      complete: { arg1: (typed) => ["parcel", "parrot"].filter((word) => word.startsWith(typed)) },
    },
    ({ arg1, arg2 }) => `Given ${arg1} and ${arg2}.`,
  );
  server.prompt(
    "test_prompt_with_embedded_resource",
    { description, arguments: [{ name: "resourceUri", required: true }] },
    ({ resourceUri }) => fromUser(embedded(resourceUri), text("Read it.")),
  );

  addQuestions(server);
  addTasks(server);

  return server;
}
