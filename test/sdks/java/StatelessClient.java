import io.modelcontextprotocol.modern.McpSchema.*;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;

/** The client for 2026-07-28, on the SDK's `modern` package. */
final class StatelessClient {
  static void run(List<String> target, boolean tour) throws Exception {
    if (target.get(0).startsWith("http://")) {
      run(HttpClientMcpTransport.builder(target.get(0)).build(), tour);
      return;
    }
    try (var transport = StdioMcpClientTransport.builder(Peer.commandOf(target)).start()) {
      run(transport, tour);
    }
  }

  private static void run(McpClientTransport transport, boolean tour) throws Exception {
    var client =
        McpClient.sync(transport)
            .clientInfo(Implementation.builder("peer", "1.0.0").build())
            .formElicitation(form -> ElicitResult.accept(Peer.fillIn(form.requestedSchema())))
            .build();
    if (tour) tour(client);
    else callEveryTool(client);
  }

  private static void callEveryTool(McpSyncClient client) {
    for (var tool : client.listTools().list().tools()) {
      client.tool(tool).arguments(Peer.defaultsOf(tool.inputSchema())).call();
    }
  }

  private static void tour(McpSyncClient client) throws Exception {
    var reports = new LinkedBlockingQueue<ProgressParams>();
    var seen = new LinkedHashMap<String, Object>();
    seen.put("tools", client.listTools().list().tools());
    seen.put("resources", client.resources().list().resources());
    seen.put("templates", client.resourceTemplates().list().resourceTemplates());
    seen.put("prompts", client.prompts().list().prompts());
    seen.put("add", client.tool("add").arguments(Map.of("a", 2, "b", 3)).call());
    seen.put("fail", client.tool("fail").call());
    seen.put("count", client.tool("count").progress(reports::add).call());
    seen.put("progress", List.of(reports.take(), reports.take(), reports.take()));
    seen.put("ask", client.tool("ask").call());
    seen.put("text", client.resource("note://text").read());
    seen.put("bytes", client.resource("note://bytes").read());
    seen.put("day", client.resource("note://days/monday").read());
    seen.put("greet", client.prompt("greet").arguments(Map.of("who", "Ada")).get());
    System.out.writeBytes(Peer.JSON.writeValueAsBytes(seen));
  }
}
