import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpServerFeatures.SyncPromptSpecification;
import io.modelcontextprotocol.server.McpServerFeatures.SyncResourceSpecification;
import io.modelcontextprotocol.server.McpServerFeatures.SyncResourceTemplateSpecification;
import io.modelcontextprotocol.server.McpSyncServerExchange;
import io.modelcontextprotocol.server.transport.HttpServletStreamableServerTransportProvider;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema.*;
import jakarta.servlet.Servlet;
import java.util.List;
import java.util.Map;

/** The server for the revisions that have a handshake. */
final class HandshakeServer {
  static void serveStdio() {
    build(McpServer.sync(new StdioServerTransportProvider(Peer.JSON)));
  }

  static Servlet servlet() {
    var transport = HttpServletStreamableServerTransportProvider.builder().build();
    build(McpServer.sync(transport));
    return transport;
  }

  private static void build(McpServer.SyncSpecification<?> server) {
    var text = Resource.builder("note://text", "text").mimeType("text/plain").build();
    var bytes = Resource.builder("note://bytes", "bytes").mimeType("application/octet-stream").build();
    var day = ResourceTemplate.builder("note://days/{day}", "day").build();
    var who = PromptArgument.builder("who").required(true).build();
    var greet = Prompt.builder("greet").arguments(List.of(who)).build();
    server
        .serverInfo("peer", "1.0.0")
        .toolCall(
            safeTool("add", "Add two integers.", Peer.TERMS).outputSchema(Peer.TOTAL).build(),
            (exchange, call) -> CallToolResult.builder().structuredContent(Peer.add(call.arguments())).build())
        .toolCall(
            safeTool("fail", "Always fail.", Peer.NO_ARGUMENTS).build(),
            (exchange, call) -> textResult("It went wrong.").isError(true).build())
        .toolCall(
            safeTool("count", "Count to three, and report each step.", Peer.NO_ARGUMENTS).build(),
            HandshakeServer::count)
        .toolCall(safeTool("ask", "Ask for the user's name.", Peer.NO_ARGUMENTS).build(), HandshakeServer::ask)
        .resources(
            new SyncResourceSpecification(text, HandshakeServer::read),
            new SyncResourceSpecification(bytes, HandshakeServer::read))
        .resourceTemplates(new SyncResourceTemplateSpecification(day, HandshakeServer::read))
        .prompts(new SyncPromptSpecification(greet, HandshakeServer::greet))
        .build();
  }

  private static CallToolResult count(McpSyncServerExchange exchange, CallToolRequest call) {
    if (call.progressToken() != null) {
      for (int step = 1; step <= 3; step++) {
        exchange.progressNotification(ProgressNotification.builder(call.progressToken(), step).total(3.0).build());
      }
    }
    return textResult("Counted to 3.").build();
  }

  private static CallToolResult ask(McpSyncServerExchange exchange, CallToolRequest call) {
    var answer = exchange.createElicitation(ElicitFormRequest.builder("What is your name?", Peer.PERSON).build());
    if (answer.action() != ElicitResult.Action.ACCEPT) return textResult("No answer.").build();
    return textResult("Hello, " + answer.content().get("name") + ".").build();
  }

  private static ReadResourceResult read(McpSyncServerExchange exchange, ReadResourceRequest request) {
    var uri = request.uri();
    ResourceContents contents =
        switch (uri) {
          case "note://text" -> TextResourceContents.builder(uri, "Grüße, 世界").build();
          case "note://bytes" -> BlobResourceContents.builder(uri, "AP+A").build();
          default -> TextResourceContents.builder(uri, Peer.notesFor(uri)).build();
        };
    return ReadResourceResult.builder(List.of(contents)).build();
  }

  private static GetPromptResult greet(McpSyncServerExchange exchange, GetPromptRequest request) {
    var content = TextContent.builder(Peer.greeting(request.arguments())).build();
    return GetPromptResult.builder(List.of(new PromptMessage(Role.USER, content))).build();
  }

  private static Tool.Builder safeTool(String name, String description, Map<String, Object> schema) {
    var annotations = ToolAnnotations.builder().readOnlyHint(true).openWorldHint(false).build();
    return Tool.builder(name, schema).description(description).annotations(annotations);
  }

  private static CallToolResult.Builder textResult(String text) {
    return CallToolResult.builder().addTextContent(text);
  }
}
