import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import jakarta.servlet.Servlet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;

/**
 * A server and a client on the official Java SDK. ../index.ts describes the modes.
 *
 * <p>The SDK has a separate API for each era, with types of its own, so each role is written twice.
 * This class holds what the two eras share.
 */
public final class Peer {
  static final McpJsonMapper JSON = McpJsonDefaults.getMapper();

  static final Map<String, Object> NO_ARGUMENTS = Map.of("type", "object");
  static final Map<String, Object> TERMS = objectOf("integer", "a", "b");
  static final Map<String, Object> TOTAL = objectOf("integer", "sum");
  static final Map<String, Object> PERSON = objectOf("string", "name");

  public static void main(String[] argv) throws Exception {
    boolean stateless = argv[0].equals("--stateless");
    var args = List.of(argv).subList(stateless ? 1 : 0, argv.length);
    var mode = args.get(0);
    var target = args.subList(1, args.size());
    switch (mode) {
      case "stdio" -> {
        if (stateless) StatelessServer.serveStdio();
        else HandshakeServer.serveStdio();
      }
      case "http" -> serveHttp(stateless ? StatelessServer.servlet() : HandshakeServer.servlet());
      case "client", "tour" -> {
        if (stateless) StatelessClient.run(target, mode.equals("tour"));
        else HandshakeClient.run(target, mode.equals("tour"));
      }
      default -> throw new IllegalArgumentException("Unknown mode " + mode);
    }
  }

  private static void serveHttp(Servlet servlet) throws LifecycleException {
    var tomcat = new Tomcat();
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    var wrapper = Tomcat.addServlet(tomcat.addContext("", null), "mcp", servlet);
    wrapper.setAsyncSupported(true);
    wrapper.addMapping("/mcp");
    tomcat.start();
    System.out.println("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/mcp");
    tomcat.getServer().await();
  }

  /** Returns the schema of an object whose properties are all required, and of one type. */
  private static Map<String, Object> objectOf(String type, String... keys) {
    var properties = new HashMap<String, Object>();
    for (var key : keys) properties.put(key, Map.of("type", type));
    return Map.of("type", "object", "properties", properties, "required", List.of(keys));
  }

  static Map<String, Object> add(Map<String, Object> terms) {
    long sum = ((Number) terms.get("a")).longValue() + ((Number) terms.get("b")).longValue();
    return Map.of("sum", sum);
  }

  static String notesFor(String uri) {
    return "Notes for " + uri.substring("note://days/".length()) + ".";
  }

  static String greeting(Map<String, ?> arguments) {
    return "Greet " + (arguments == null ? null : arguments.get("who")) + ".";
  }

  static ServerParameters commandOf(List<String> target) {
    return ServerParameters.builder(target.get(0)).args(target.subList(1, target.size())).build();
  }

  static Map<String, Object> defaultsOf(Map<String, Object> schema) {
    var defaults = new HashMap<String, Object>();
    if (schema.get("properties") instanceof Map<?, ?> properties) {
      for (var property : properties.entrySet()) {
        if (property.getValue() instanceof Map<?, ?> one && one.containsKey("default")) {
          defaults.put((String) property.getKey(), one.get("default"));
        }
      }
    }
    return defaults;
  }

  static Map<String, Object> fillIn(Map<String, Object> form) {
    var content = defaultsOf(form);
    if (((Map<?, ?>) form.get("properties")).containsKey("name")) content.put("name", "Ada");
    return content;
  }
}
