// The parts that `tenon inspect` adds to the page: the server panel and the connection controls.
import { readJson } from "../../../transcript/json.js";
import type { Step } from "../../explain/explanation.js";
import { formatCount } from "../../explain/format.js";
import type {
  CheckState,
  InspectorConnectionState,
  PageCall,
  PageUpdate,
} from "../../live/page-protocol.js";
import { inspectorUrl, sendAction } from "./api.js";
import {
  CatalogueList,
  promptEntry,
  resourceEntry,
  templateEntry,
  toolEntry,
} from "./catalogue.js";
import { problemCard } from "./detail.js";
import { button, h, setChildren, tag, type Child } from "./dom.js";
import { InputRequestCards } from "./input-requests.js";
import type { Viewer } from "./viewer.js";

const STDERR_LINES = 1000;
const TONES = { connecting: "warn", connected: "good", disconnected: "bad" };

/** Makes a row of buttons of which one is pressed. Each has room for a count. */
function tabs(
  names: string[],
  onPick: (name: string) => void,
): { element: HTMLElement; count(name: string, count: number): void } {
  const counts = new Map(names.map((name) => [name, h("small", "")]));
  const pick = (picked: string): void => {
    names.forEach((name, at) => (buttons[at]!.ariaPressed = String(name === picked)));
    onPick(picked);
  };
  const buttons = names.map((name) => button([name, counts.get(name)], () => pick(name), ""));
  pick(names[0]!);
  return {
    element: h("nav", "tabs", buttons),
    count: (name, count) => void setChildren(counts.get(name)!, count > 0 && String(count)),
  };
}

function checkView({
  running,
  activity,
  error,
  passed,
  failures = [],
  notes = [],
}: CheckState): Child {
  const run = button(
    running ? "Checking…" : "Run the checker",
    () => sendAction({ action: "check" }),
    "button primary",
  );
  run.disabled = running;
  const verdict = `${formatCount(passed ?? 0, "rule")} kept, ${failures.length} broken.`;
  return [
    h(
      "p",
      "hint",
      "Judges the server against the spec, on connections of its own. It calls only tools " +
        "that declare themselves read-only and closed-world.",
    ),
    h("div", "buttons", run, h("span", "hint", activity)),
    error && h("p", "notice bad", error),
    passed !== undefined && h("p", `notice ${failures.length > 0 ? "bad" : "good"}`, verdict),
    notes.map((note) => h("p", "hint", note)),
    failures.map((failure) => problemCard(failure, failure.revisions)),
  ];
}

function stderrView(lines: string[]): Child {
  if (lines.length === 0) return h("p", "hint", "Nothing has come on standard error.");
  return [
    lines.length > STDERR_LINES &&
      h("p", "hint", `The last ${STDERR_LINES} lines; the diagram has all.`),
    h("pre", "code", lines.slice(-STDERR_LINES).join("\n")),
  ];
}

function controlsOf({ status, revisions, pinned, revision }: InspectorConnectionState): Child {
  const newest = !pinned && revision ? `Newest: ${revision}` : "Newest revision";
  const options = revisions.map((value) =>
    h("option", { value, selected: value === pinned }, value),
  );
  const choice = h(
    "select",
    { ariaLabel: "Revision" },
    h("option", { value: "" }, newest),
    options,
  );
  const connect = (): void =>
    sendAction({ action: "connect", revision: choice.value || undefined });
  choice.onchange = connect;
  return [
    tag(status, TONES[status]),
    choice,
    button("Reconnect", connect),
    h(
      "a",
      { className: "button", href: inspectorUrl("/transcript"), download: "transcript.jsonl" },
      "Save",
      h("span", "wordy", " transcript"),
    ),
  ];
}

/** Makes the live parts of the page, and keeps them and the viewer up to date. */
export function createLiveParts(
  viewer: Viewer,
): Record<"controls" | "switcher" | "serverPanel", HTMLElement> {
  const lists = {
    Tools: new CatalogueList("tools"),
    Resources: new CatalogueList("resources"),
    Prompts: new CatalogueList("prompts"),
  };
  const [check, stderr, about] = [h("div", "stack padded"), h("div", "stack padded"), h("div", "")];
  const panes = new Map([
    ...Object.entries(lists).map(([name, { element }]) => [name, element] as const),
    ["Check", check],
    ["stderr", stderr],
  ]);
  const sections = tabs([...panes.keys()], (picked) => {
    for (const [name, pane] of panes) pane.hidden = name !== picked;
  });
  const switcher = tabs(["Server", "Conversation"], (picked) => {
    document.body.classList.toggle("watching", picked === "Conversation");
  });
  const controls = h("div", "controls");
  const inputRequests = new InputRequestCards();
  const calls = new Map<string, PageCall>();
  const steps: Step[] = [];
  let connection: InspectorConnectionState = { status: "connecting", revisions: [] };

  function showConnection(next: InspectorConnectionState): void {
    connection = next;
    setChildren(controls, controlsOf(connection));
    setChildren(
      about,
      connection.error &&
        h("div", "padded", h("p", { className: "notice bad", role: "alert" }, connection.error)),
    );
  }

  function applyUpdate(update: PageUpdate): void {
    if (update.connection) showConnection(update.connection);
    if (update.catalogue) {
      const { tools, resources, resourceTemplates, prompts } = update.catalogue;
      const readable = resources.map((resource) => resourceEntry(resource, connection.subscribe));
      lists.Tools.list(tools.map(toolEntry), calls);
      lists.Resources.list([...readable, ...resourceTemplates.map(templateEntry)], calls);
      lists.Prompts.list(prompts.map(promptEntry), calls);
      for (const [name, { size }] of Object.entries(lists)) sections.count(name, size);
    }
    for (const call of update.calls ?? []) {
      calls.set(call.key, call);
      for (const list of Object.values(lists)) list.show(call);
    }
    if (update.inputRequests) {
      inputRequests.show(update.inputRequests);
      switcher.count("Server", update.inputRequests.length);
    }
    if (update.check) setChildren(check, checkView(update.check));
    if (update.explanation) {
      for (const [index, step] of update.explanation.changed) steps[index] = step;
      viewer.show({ ...update.explanation, steps }, true);
      const lines = steps.flatMap(({ topic, text }) => (topic === "stderr" ? [text ?? ""] : []));
      setChildren(stderr, stderrView(lines));
      sections.count("stderr", lines.length);
    }
  }

  const events = new EventSource(inspectorUrl("/events"));
  events.onmessage = ({ data }: MessageEvent<string>) => applyUpdate(readJson(data) as PageUpdate);
  events.onerror = () =>
    showConnection({
      ...connection,
      status: "disconnected",
      error: "tenon inspect has stopped. Start it again, and open the address that it prints.",
    });
  switcher.element.classList.add("switcher");
  const sheet = h("div", "sheet", about, [...panes.values()]);
  const parts = [sections.element, inputRequests.element, sheet];
  const serverPanel = h("section", { className: "server-panel", ariaLabel: "Server" }, parts);
  return { controls, switcher: switcher.element, serverPanel };
}
