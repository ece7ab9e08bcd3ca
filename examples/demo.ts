// A client works through the support desk, showing every message, and then the desk is checked.
import { styleText } from "node:util";
import { checkServer } from "mcp-tenon/conformance";
import { connect } from "mcp-tenon/node";

const desk = {
  command: process.execPath,
  args: ["--import", "tsx", `${import.meta.dirname}/support-desk.ts`],
};
const width = Math.max(process.stdout.columns ?? 0, 120);

const step = (title: string) => console.log(`\n${styleText("bold", title)}`);

let abridged = false;
function showWire(from: "client" | "server", text: string) {
  const hide = (key: string, value: unknown) => {
    if (key === "requestState") return "(sealed)";
    return key === "jsonrpc" || key === "_meta" ? undefined : value;
  };
  const short = JSON.stringify(JSON.parse(text), hide);
  const line = !abridged
    ? text
    : short.length > 2 * width
      ? `${short.slice(0, 2 * width)}…`
      : short;
  console.log(
    from === "client" ? styleText("cyan", `  → ${line}`) : styleText("dim", `  ← ${line}`),
  );
}

function elicit({ message }: { message: string }) {
  console.log(`  The user is asked "${message}" and says yes.`);
  return { action: "accept" as const };
}

step("1. The client starts the server, and asks what it speaks. (→ is sent, ← is received.)");
const client = await connect(desk, { name: "demo", onTraffic: showWire, elicit });
console.log(`  Both speak ${client.revision}. From here on, "jsonrpc" and "_meta" are not shown.`);
abridged = true;

step("2. It lists the tools, finds a ticket, and looks up its order.");
await client.listTools();
await client.callTool("search_tickets", { query: "damaged" });
await client.callTool("get_order", { id: "A1" });

step("3. A wrong argument gets an answer from which a model can correct itself.");
await client.callTool("search_tickets", { staus: "open" });

step("4. It reads the policy, a resource, and fills in a prompt.");
await client.readResource("kb://policies/refunds");
await client.getPrompt("analyze_customer_issue", { issue: "The kettle arrived damaged" });

step("5. A refund needs a yes. The server answers with a question, and the client calls again.");
await client.callTool("refund_order", { id: "A1" });
await client.callTool("create_followup_task", { ticket: "T1", note: "Confirm the refund." });
await client.close();

step("6. An older client opens with a handshake, and the same tool asks it by a request.");
const older = await connect(desk, { revisions: ["2025-06-18"], onTraffic: showWire, elicit });
await older.callTool("refund_order", { id: "A1" });
await older.close();

step("7. The checker judges the server against the spec, as `tenon check` does.");
const { findings, revisions } = await checkServer(desk);
const count = (status: string) => findings.filter((finding) => finding.status === status).length;
for (const { status, rule, message } of findings)
  if (status === "fail") console.log(`  ${rule}: ${message}`);
console.log(`  ${revisions.length} revisions: ${count("pass")} passed, ${count("fail")} failed.`);
process.exitCode = count("fail") > 0 ? 1 : 0;
