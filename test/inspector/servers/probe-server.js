// A server with views, good and bad. The file that `PROBE_META` names holds the `_meta.ui` of the
// good one, and is read each time. Each call is added to the file that `PROBE_LOG` names.
import { appendFileSync, readFileSync } from "node:fs";
import { askClient, serveTools, text } from "./raw-stdio.js";

const { PROBE_META, PROBE_LOG } = process.env;
const [, , name = "probe"] = process.argv;
const html = readFileSync(new URL("probe-view.html", import.meta.url), "utf8");
const mimeType = "text/html;profile=mcp-app";
const withView = (uri) => ({ ui: { resourceUri: uri } });
const only = (caller) => ({ ui: { visibility: [caller] } });
const never = () => new Promise(() => {});
const inputSchema = { type: "object", properties: { word: { type: "string" } } };
const question = {
  message: "Which colour?",
  requestedSchema: { type: "object", properties: { colour: { type: "string" } } },
};

function crash() {
  throw { code: -32603, message: "It broke in /srv/private." };
}

serveTools(
  name,
  [
    { name: "show", inputSchema, _meta: withView("ui://probe/view") },
    { name: "slow", _meta: withView("ui://probe/view"), run: never },
    {
      name: "fail",
      _meta: withView("ui://probe/view"),
      run: () => ({ ...text("No."), isError: true }),
    },
    { name: "crash", _meta: withView("ui://probe/view"), run: crash },
    { name: "silent", _meta: { "ui/resourceUri": "ui://probe/silent" } },
    { name: "dangling", _meta: withView("ui://probe/nowhere") },
    { name: "mistyped", _meta: withView("ui://probe/plain") },
    { name: "refresh", _meta: only("app"), run: () => text(`refreshed ${name}`) },
    { name: "erase", _meta: only("model") },
    {
      name: "ask",
      run: async () => text(JSON.stringify(await askClient("elicitation/create", question))),
    },
    { name: `of_${name}` },
  ],
  (call) => PROBE_LOG && appendFileSync(PROBE_LOG, `${name} ${call.name}\n`),
  {
    "ui://probe/view": () => ({
      mimeType,
      text: html,
      _meta: PROBE_META && { ui: JSON.parse(readFileSync(PROBE_META, "utf8")) },
    }),
    "ui://probe/silent": () => ({
      mimeType,
      blob: Buffer.from(html.replace("<body>", "<body data-silent>")).toString("base64"),
    }),
    "ui://probe/plain": () => ({ mimeType: "text/html", text: html }),
    "note://today": () => ({ text: "Water the beans." }),
  },
);
