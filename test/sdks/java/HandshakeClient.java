import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.*;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The client for the revisions that have a handshake. */
final class HandshakeClient {
  private static final BlockingQueue<ProgressNotification> reports = new LinkedBlockingQueue<>();

  static void run(List<String> target, boolean tour) throws Exception {
    var client =
        McpClient.sync(transportTo(target))
            .capabilities(ClientCapabilities.builder().elicitation().build())
            .elicitation(form -> new ElicitResult(ElicitResult.Action.ACCEPT, Peer.fillIn(form.requestedSchema())))
            .progressConsumer(reports::add)
            .build();
    try {
      client.initialize();
      if (tour) tour(client);
      else callEveryTool(client);
    } finally {
      client.closeGracefully();
    }
  }

  private static McpClientTransport transportTo(List<String> target) {
    var first = target.get(0);
    if (!first.startsWith("http://")) return new StdioClientTransport(Peer.commandOf(target), Peer.JSON);
    return HttpClientStreamableHttpTransport.builder(first).endpoint(URI.create(first).getRawPath()).build();
  }

  private static void callEveryTool(McpSyncClient client) {
    for (var tool : client.listTools().tools()) {
      client.callTool(CallToolRequest.builder(tool.name()).arguments(Peer.defaultsOf(tool.inputSchema())).build());
    }
  }

  private static void tour(McpSyncClient client) throws Exception {
    var seen = new LinkedHashMap<String, Object>();
    seen.put("tools", client.listTools().tools());
    seen.put("resources", client.listResources().resources());
    seen.put("templates", client.listResourceTemplates().resourceTemplates());
    seen.put("prompts", client.listPrompts().prompts());
    seen.put("add", client.callTool(CallToolRequest.builder("add").arguments(Map.of("a", 2, "b", 3)).build()));
    seen.put("fail", client.callTool(CallToolRequest.builder("fail").build()));
    seen.put("count", client.callTool(CallToolRequest.builder("count").progressToken("count").build()));
    seen.put("progress", List.of(reports.take(), reports.take(), reports.take()));
    seen.put("ask", client.callTool(CallToolRequest.builder("ask").build()));
    seen.put("text", client.readResource(ReadResourceRequest.builder("note://text").build()));
    seen.put("bytes", client.readResource(ReadResourceRequest.builder("note://bytes").build()));
    seen.put("day", client.readResource(ReadResourceRequest.builder("note://days/monday").build()));
    seen.put("greet", client.getPrompt(GetPromptRequest.builder("greet").arguments(Map.of("who", "Ada")).build()));
    System.out.writeBytes(Peer.JSON.writeValueAsBytes(seen));
  }
}
