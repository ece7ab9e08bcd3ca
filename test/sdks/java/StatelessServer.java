import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema.*;
import io.modelcontextprotocol.modern.server.InputResponses;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpSyncResponse;
import io.modelcontextprotocol.modern.server.feature.*;
import io.modelcontextprotocol.modern.server.transport.HttpServletMcpTransport;
import io.modelcontextprotocol.modern.server.transport.StdioMcpTransport;
import jakarta.servlet.Servlet;
import java.util.List;
import java.util.Map;

/** The server for 2026-07-28, on the SDK's `modern` package. */
final class StatelessServer {
  static void serveStdio() {
    new StdioMcpTransport(build(), Peer.JSON).start().block();
  }

  static Servlet servlet() {
    return HttpServletMcpTransport.builder(build()).build();
  }

  private static McpServer build() {
    return McpServer.builder()
        .serverInfo(Implementation.builder("peer", "1.0.0").build())
        .feature(ToolsFeature.ofSync(new Tools()))
        .feature(ResourcesFeature.ofSync(new Resources()))
        .feature(PromptsFeature.ofSync(new Prompts()))
        .build();
  }

  /** The SDK leaves cursors to the repositories, and these never give one out. */
  private static void refuseAny(String cursor) {
    if (cursor != null) throw McpException.invalidParams("Unknown cursor.");
  }

  private static final class Tools implements McpSyncToolRepository {
    private final List<McpSyncTool> tools =
        List.of(
            McpSyncTool.of(
                safeTool("add", "Add two integers.", Peer.TERMS).outputSchema(Peer.TOTAL).build(),
                (context, call) ->
                    McpSyncResponse.result(
                        CallToolResult.builder().structuredContent(Peer.add(call.arguments())).build())),
            McpSyncTool.of(
                safeTool("fail", "Always fail.", Peer.NO_ARGUMENTS).build(),
                (context, call) -> McpSyncResponse.result(textResult("It went wrong.").isError(true).build())),
            McpSyncTool.of(
                safeTool("count", "Count to three, and report each step.", Peer.NO_ARGUMENTS).build(),
                (context, call) ->
                    McpSyncResponse.streaming(
                        notifier -> {
                          for (int step = 1; step <= 3; step++) notifier.progress(step, 3.0, null);
                          return textResult("Counted to 3.").build();
                        })),
            McpSyncTool.of(
                safeTool("ask", "Ask for the user's name.", Peer.NO_ARGUMENTS).build(),
                ClientCapabilities.builder().elicitation(new ClientCapabilities.Elicitation(null, null)).build(),
                (context, call) -> McpSyncResponse.result(ask(call))));

    @Override
    public ToolsPage list(McpRequestContext context, String cursor) {
      refuseAny(cursor);
      return ToolsPage.of(tools.stream().map(McpSyncTool::definition).toList());
    }

    @Override
    public McpSyncTool find(McpRequestContext context, String name) {
      return tools.stream().filter(tool -> tool.definition().name().equals(name)).findAny().orElse(null);
    }

    private static CallToolOutcome ask(CallToolRequest call) {
      var answer = InputResponses.get(call.inputResponses(), "name", ElicitResult.class, Peer.JSON);
      if (answer == null) {
        var question = ElicitFormRequest.builder("What is your name?", Peer.PERSON).build();
        return InputRequiredResult.builder().elicit("name", question).build();
      }
      if (answer.action() != ElicitResult.Action.ACCEPT) return textResult("No answer.").build();
      return textResult("Hello, " + answer.content().get("name") + ".").build();
    }

    private static Tool.Builder safeTool(String name, String description, Map<String, Object> schema) {
      var annotations = ToolAnnotations.builder().readOnlyHint(true).openWorldHint(false).build();
      return Tool.builder(name, schema).description(description).annotations(annotations);
    }

    private static CallToolResult.Builder textResult(String text) {
      return CallToolResult.builder().addContent(TextContent.builder(text).build());
    }
  }

  private static final class Resources implements McpSyncResourceRepository {
    @Override
    public ResourcesPage list(McpRequestContext context, String cursor) {
      refuseAny(cursor);
      return ResourcesPage.of(
          List.of(
              Resource.builder("note://text", "text").mimeType("text/plain").build(),
              Resource.builder("note://bytes", "bytes").mimeType("application/octet-stream").build()));
    }

    @Override
    public ResourceTemplatesPage listTemplates(McpRequestContext context, String cursor) {
      refuseAny(cursor);
      return ResourceTemplatesPage.of(List.of(ResourceTemplate.builder("note://days/{day}", "day").build()));
    }

    @Override
    public McpSyncResource find(McpRequestContext context, String uri) {
      if (uri.equals("note://text")) return holding(TextResourceContents.builder(uri, "Grüße, 世界").build());
      if (uri.equals("note://bytes")) return holding(BlobResourceContents.builder(uri, "AP+A").build());
      if (!uri.startsWith("note://days/")) return null;
      return holding(TextResourceContents.builder(uri, Peer.notesFor(uri)).build());
    }

    private static McpSyncResource holding(ResourceContents contents) {
      var result = ReadResourceResult.builder(List.of(contents)).build();
      return McpSyncResource.of((context, request) -> McpSyncResponse.result(result));
    }
  }

  private static final class Prompts implements McpSyncPromptRepository {
    private final Prompt greet =
        Prompt.builder("greet").arguments(List.of(PromptArgument.builder("who").required(true).build())).build();

    @Override
    public PromptsPage list(McpRequestContext context, String cursor) {
      refuseAny(cursor);
      return PromptsPage.of(List.of(greet));
    }

    @Override
    public McpSyncPrompt find(McpRequestContext context, String name) {
      return name.equals(greet.name()) ? McpSyncPrompt.of(greet, Prompts::greet) : null;
    }

    private static McpSyncResponse<GetPromptOutcome> greet(McpRequestContext context, GetPromptRequest request) {
      var content = TextContent.builder(Peer.greeting(request.arguments())).build();
      return McpSyncResponse.result(GetPromptResult.builder(List.of(new PromptMessage(Role.USER, content))).build());
    }
  }
}
