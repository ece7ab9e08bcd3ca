import { CHART, PANEL } from "../apps.js";
import { fault, instead, OLD, result } from "./make.js";

const appFault = (rule, what, ...options) =>
  fault(rule, what, "views", { apps: true, tools: [] }, ...options);

/** Changes the `_meta` of the tool that has the listed view. */
const toolMeta = (change) =>
  result("tools/list", ({ tools }) =>
    tools.filter(({ name }) => name === "chart").forEach(({ _meta }) => change(_meta)),
  );

/** Changes the contents of a view. */
const contents = (change, uri = CHART) =>
  result("resources/read", (read, { params }) => {
    if (params.uri === uri) change(read.contents[0], read);
  });

const listing = (change) =>
  result("resources/list", ({ resources }) =>
    resources.filter(({ uri }) => uri === CHART).forEach(change),
  );

export const appFaults = [
  appFault(
    "apps.tool-meta",
    "has a visibility that is no list",
    toolMeta(({ ui }) => (ui.visibility = "app")),
  ),
  appFault(
    "apps.link-scheme",
    "links to a web page",
    toolMeta(({ ui }) => (ui.resourceUri = "https://example.com/chart")),
  ),
  appFault(
    "apps.link-exists",
    "lacks a view that is not listed",
    instead((_, { params }) => params?.uri === PANEL, -32602),
  ),
  appFault(
    "apps.link-exists",
    "has a dangling link under the flat key, in a session",
    toolMeta((meta) => (meta["ui/resourceUri"] = `${CHART}.html`)),
    { in: OLD },
  ),
  appFault(
    "apps.flat-link",
    "has only the flat key",
    toolMeta((meta) => delete meta.ui),
  ),
  appFault(
    "apps.sandbox-not-on-tool",
    "puts the CSP on the tool",
    toolMeta(({ ui }) => (ui.csp = { connectDomains: ["https://example.com"] })),
  ),
  appFault(
    "apps.media-type",
    "serves plain HTML",
    contents((item) => (item.mimeType = "text/html"), PANEL),
  ),
  appFault(
    "apps.listed-media-type",
    "lists a view without a type",
    listing((resource) => delete resource.mimeType),
  ),
  appFault(
    "apps.contents",
    "serves an empty view",
    contents((item) => (item.text = "")),
  ),
  appFault(
    "apps.contents",
    "serves a view under another URI",
    contents((item) => (item.uri = "file:///chart.html")),
  ),
  appFault(
    "apps.view-meta",
    "asks for a permission with true",
    contents(({ _meta }) => (_meta.ui.permissions.camera = true)),
  ),
  appFault(
    "apps.view-meta",
    "lists one origin in place of a list",
    listing(({ _meta }) => (_meta.ui.csp.connectDomains = "https://example.com")),
  ),
  appFault(
    "apps.csp-origins",
    "puts a keyword among the origins",
    contents(({ _meta }) => _meta.ui.csp.resourceDomains.push("'unsafe-eval'")),
  ),
  appFault(
    "apps.sandbox-on-contents",
    "has the CSP only in the listing",
    contents((item) => delete item._meta),
  ),
  appFault(
    "apps.tool-content",
    "leaves the result to the view",
    result("chart", (call) => (call.content = [])),
  ),
];
