// The parts that `tenon inspect` adds to the page: the server panel and the connection controls.
import { readJson } from "../../../transcript/json.js";
import { counted, type Step } from "../../explain/story.js";
import type { Call, Checked, Link, Update } from "../../live/events.js";
import { address, tell } from "./api.js";
import { promptOffer, resourceOffer, Shelf, templateOffer, toolOffer } from "./catalogue.js";
import { problemCard } from "./detail.js";
import { button, fill, h, tag, type Child } from "./dom.js";
import { Questions } from "./questions.js";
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
    count: (name, count) => void fill(counts.get(name)!, count > 0 && String(count)),
  };
}

function checkView({ running, doing, error, passed, failures = [], notes = [] }: Checked): Child {
  const run = button(
    running ? "Checking…" : "Run the checker",
    () => tell({ action: "check" }),
    "button primary",
  );
  run.disabled = running;
  const verdict = `${counted(passed ?? 0, "rule")} kept, ${failures.length} broken.`;
  return [
    h(
      "p",
      "hint",
      "Judges the server against the spec, on connections of its own. It calls only tools that declare themselves read-only and closed-world.",
    ),
    h("div", "buttons", run, h("span", "hint", doing)),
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

function controlsOf({ status, revisions, pinned, revision }: Link): Child {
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
  const connect = (): void => tell({ action: "connect", revision: choice.value || undefined });
  choice.onchange = connect;
  return [
    tag(status, TONES[status]),
    choice,
    button("Reconnect", connect),
    h(
      "a",
      { className: "button", href: address("/transcript"), download: "transcript.jsonl" },
      "Save",
      h("span", "wordy", " transcript"),
    ),
  ];
}

/** Makes the live parts of the page, and keeps them and the viewer up to date. */
export function goLive(viewer: Viewer): Record<"controls" | "switcher" | "workbench", HTMLElement> {
  const shelves = {
    Tools: new Shelf("tools"),
    Resources: new Shelf("resources"),
    Prompts: new Shelf("prompts"),
  };
  const [check, stderr, about] = [h("div", "stack padded"), h("div", "stack padded"), h("div", "")];
  const panes = new Map([
    ...Object.entries(shelves).map(([name, { element }]) => [name, element] as const),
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
  const questions = new Questions();
  const calls = new Map<string, Call>();
  const steps: Step[] = [];
  let link: Link = { status: "connecting", revisions: [] };

  function showLink(next: Link): void {
    link = next;
    fill(controls, controlsOf(link));
    fill(
      about,
      link.error &&
        h("div", "padded", h("p", { className: "notice bad", role: "alert" }, link.error)),
    );
  }

  function take(update: Update): void {
    if (update.link) showLink(update.link);
    if (update.catalogue) {
      const { tools, resources, resourceTemplates, prompts } = update.catalogue;
      const readable = resources.map((resource) => resourceOffer(resource, link.subscribe));
      shelves.Tools.list(tools.map(toolOffer), calls);
      shelves.Resources.list([...readable, ...resourceTemplates.map(templateOffer)], calls);
      shelves.Prompts.list(prompts.map(promptOffer), calls);
      for (const [name, { size }] of Object.entries(shelves)) sections.count(name, size);
    }
    for (const call of update.calls ?? []) {
      calls.set(call.key, call);
      for (const shelf of Object.values(shelves)) shelf.show(call);
    }
    if (update.questions) {
      questions.show(update.questions);
      switcher.count("Server", update.questions.length);
    }
    if (update.check) fill(check, checkView(update.check));
    if (update.story) {
      for (const [index, step] of update.story.changed) steps[index] = step;
      viewer.show({ ...update.story, steps }, true);
      const lines = steps.flatMap(({ topic, text }) => (topic === "stderr" ? [text ?? ""] : []));
      fill(stderr, stderrView(lines));
      sections.count("stderr", lines.length);
    }
  }

  const events = new EventSource(address("/events"));
  events.onmessage = ({ data }: MessageEvent<string>) => take(readJson(data) as Update);
  events.onerror = () =>
    showLink({
      ...link,
      status: "disconnected",
      error: "tenon inspect has stopped. Start it again, and open the address that it prints.",
    });
  switcher.element.classList.add("switcher");
  const sheet = h("div", "sheet", about, [...panes.values()]);
  const parts = [sections.element, questions.element, sheet];
  const workbench = h("section", { className: "workbench", ariaLabel: "Server" }, parts);
  return { controls, switcher: switcher.element, workbench };
}
