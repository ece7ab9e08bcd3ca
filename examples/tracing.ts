// OpenTelemetry spans for a server. Each continues the trace that its request names in `_meta`.
// Run it to print a client's span and the server's span under it.
import { realpathSync } from "node:fs";
import * as otel from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import * as sdk from "@opentelemetry/sdk-trace-base";
import { Client, memoryTransport, type Middleware } from "mcp-tenon";
import { supportDesk } from "./support-desk.js";

const w3c = new W3CTraceContextPropagator();

/** Gives each request a span. Arguments, results and error messages stay out of it. */
export function tracing(tracer: otel.Tracer): Middleware {
  return ({ method, params, context }, next) => {
    const parent = w3c.extract(otel.ROOT_CONTEXT, context.meta, {
      keys: Object.keys,
      get: (meta, key) => (typeof meta[key] === "string" ? meta[key] : undefined),
    });
    const name = typeof params.name === "string" ? `${method} ${params.name}` : method;
    const attributes = { "mcp.method.name": method, "mcp.protocol.version": context.revision };
    const options = { kind: otel.SpanKind.SERVER, attributes };
    return tracer.startActiveSpan(name, options, parent, async (span) => {
      let failed = true;
      try {
        const result = await next();
        failed = result.isError === true;
        return result;
      } finally {
        if (failed) span.setStatus({ code: otel.SpanStatusCode.ERROR });
        span.end();
      }
    });
  };
}

/** The `meta` that makes a request part of a span's trace. */
export function traceMeta(span: otel.Span): Record<string, string> {
  const meta = {};
  w3c.inject(otel.trace.setSpan(otel.ROOT_CONTEXT, span), meta, otel.defaultTextMapSetter);
  return meta;
}

if (process.argv[1] && import.meta.filename === realpathSync(process.argv[1])) {
  const exporter = new sdk.InMemorySpanExporter();
  const spanProcessors = [new sdk.SimpleSpanProcessor(exporter)];
  const tracer = new sdk.BasicTracerProvider({ spanProcessors }).getTracer("support-desk");
  const server = supportDesk();
  server.use(tracing(tracer));

  const client = await Client.connect(memoryTransport(server));
  const span = tracer.startSpan("answer a customer");
  await client.callTool("get_order", { id: "A1" }, { meta: traceMeta(span) });
  span.end();
  await client.close();

  for (const one of exporter.getFinishedSpans().reverse()) {
    const { traceId, spanId } = one.spanContext();
    const parent = one.parentSpanContext?.spanId ?? "none";
    if (traceId === span.spanContext().traceId) {
      console.log(`${one.name}: trace ${traceId}, span ${spanId}, parent ${parent}`);
    }
  }
}
