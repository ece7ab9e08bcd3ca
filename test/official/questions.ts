// The fixture's tools that ask questions. Each handler serves both eras.
import type { Context, SampleParams, Server } from "mcp-tenon";

export const form = (message: string, field: string, type = "string") => ({
  message,
  requestedSchema: { type: "object", properties: { [field]: { type } }, required: [field] },
});

const toModel = (text: string): SampleParams => ({
  messages: [{ role: "user", content: { type: "text", text } }],
  maxTokens: 100,
});

const titled = (...values: string[]) => values.map((value) => ({ const: value, title: value }));

export function addQuestions(server: Server) {
  const description = "Asks the client.";
  const asking = (name: string, ask: (context: Context) => Promise<unknown>, prefix = "Got") =>
    server.tool(
      name,
      { description },
      async (_, context) => `${prefix} ${JSON.stringify(await ask(context))}`,
    );
  const askName = ({ elicit }: Context) => elicit("user_name", form("Your name?", "name"));
  const askModel = ({ sample }: Context) => sample("capital_question", toModel("A capital?"));
  const askOk = ({ elicit }: Context) => elicit("confirm", form("All right?", "ok", "boolean"));
  const fields = (properties: object) => (context: Context) =>
    context.elicit("fields", {
      message: "Fill in.",
      requestedSchema: { type: "object", properties },
    });

  server.tool("test_sampling", { description }, ({ prompt }, { sample }) =>
    sample("reply", toModel(String(prompt))).then((reply) => JSON.stringify(reply.content)),
  );
  server.tool("test_elicitation", { description }, ({ message }, { elicit }) =>
    elicit("who", form(String(message), "username")).then((answer) => JSON.stringify(answer)),
  );
  asking(
    "test_elicitation_sep1034_defaults",
    fields({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  );
  const options = ["option1", "option2", "option3"];
  asking(
    "test_elicitation_sep1330_enums",
    fields({
      untitledSingle: { type: "string", enum: options },
      titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["1", "2", "3"] },
      untitledMulti: { type: "array", items: { type: "string", enum: options } },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
    }),
  );

  asking("test_missing_capability", askModel);
  asking("test_streaming_elicitation", askName);
  asking("test_input_required_result_elicitation", askName);
  asking("test_input_required_result_sampling", askModel);
  asking("test_input_required_result_list_roots", ({ roots }) => roots("client_roots"));
  asking("test_input_required_result_request_state", askOk, "state-ok");
  asking("test_input_required_result_tampered_state", askOk);
  asking("test_input_required_result_multiple_inputs", (context) =>
    Promise.all([
      askName(context),
      context.sample("greeting", toModel("A greeting?")),
      context.roots("client_roots"),
    ]),
  );
  asking("test_input_required_result_multi_round", async ({ elicit }) => [
    await elicit("step1", form("Your name?", "name")),
    await elicit("step2", form("A colour?", "color")),
  ]);
  asking("test_input_required_result_capabilities", (context) => {
    const { elicitation, sampling } = context.clientCapabilities;
    return Promise.all([elicitation && askName(context), sampling && askModel(context)]);
  });
  server.prompt("test_input_required_result_prompt", { description }, async (_, { elicit }) =>
    JSON.stringify(await elicit("user_context", form("About what?", "context"))),
  );
}
