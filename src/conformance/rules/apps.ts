// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx
import { dig, items, objects, show, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { REDACTED } from "../../util/secret-fields.js";
import { FLAT_RESOURCE_URI, UI_RESOURCE_TYPE, uiSettingsIn, viewLinksOf } from "../app-metadata.js";
import { CSP_LISTS, uiClientSettings, uiResourceMeta, uiToolMeta } from "../shapes/apps.js";
import { linkedViews, toolsWithUi, type ViewRead } from "./app-links.js";
import { caseOf } from "./cases.js";
import { expectShape, isComplete, isRefused, saysNotFound } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** The members of a view's metadata that a host takes from the contents to set up its sandbox. */
const SANDBOX_SETTINGS = ["csp", "permissions"];
/** Matches an origin as a CSP may name it: the scheme is optional, and a path may follow. */
const CSP_SOURCE =
  /^([a-z][a-z\d+.-]*:\/\/)?((\*\.)?[\w-][\w.-]*|\[[\da-f:.]+\])(:(\d+|\*))?(\/[^\s;,'"]*)?$/i;

const toolCase = ({ name }: JsonRecord): string => `tool ${show(name)}`;
const viewCase = (uri: unknown): string => `view ${show(uri)}`;

/** Returns the reads of views that gave contents. */
const servedViews = (view: RuleView): ViewRead[] =>
  linkedViews(view).reads.filter(({ contents }) => contents.length > 0);

/** Returns the `_meta.ui` of each view that has one, from its listing and from its contents. */
function viewMetadata(view: RuleView): { uri: unknown; ui: unknown; at: RecordedMessage }[] {
  const { listings, reads } = linkedViews(view);
  return [
    ...listings.map(({ resource, page }) => ({ uri: resource.uri, item: resource, at: page })),
    ...reads.flatMap(({ uri, contents, read }) =>
      contents.map((item) => ({ uri, item, at: read })),
    ),
  ]
    .map(({ uri, item, at }) => ({ uri, ui: dig(item, "_meta", "ui"), at }))
    .filter(({ ui }) => ui !== undefined);
}

/** Whether a media type is that of a view, if letter case, spaces and quotes are ignored. */
function isViewTypeInAnySpelling(type: unknown): boolean {
  return typeof type === "string" && type.replace(/[\s"]/g, "").toLowerCase() === UI_RESOURCE_TYPE;
}

/** The rules on how a tool links to its view. */
export const appToolRules = rulesOf("appTools", {}, [
  {
    id: "apps.tool-meta",
    level: "must",
    says: 'A tool\'s `resourceUri` is a string, and its `visibility` is a list of "model" and "app".',
    fix: 'Write `_meta: { ui: { resourceUri, visibility: ["model", "app"] } }`, and leave out members that are null.',
    harm: "breaks",
    check(view, verdict) {
      for (const { tool, page } of toolsWithUi(view)) {
        const path = `${show(tool.name)}._meta`;
        expectShape(verdict.inCase(toolCase(tool)), page, uiToolMeta, tool._meta, path);
      }
    },
  },
  {
    id: "apps.link-scheme",
    level: "must",
    says: "The URI of a tool's view begins with `ui://`.",
    fix: "Serve the view as a resource with a `ui://` URI, and link to that.",
    harm: "breaks",
    check(view, verdict) {
      for (const { tool, page } of toolsWithUi(view)) {
        for (const link of viewLinksOf(tool).filter((uri) => !uri.startsWith(REDACTED))) {
          verdict
            .inCase(toolCase(tool))
            .expect(link.startsWith("ui://"), page, `a ui:// URI in ${toolCase(tool)}`, show(link));
        }
      }
    },
  },
  {
    id: "apps.link-exists",
    level: "must",
    says: "The view that a tool links to exists on the server.",
    fix: "Register the view as a resource, under exactly the URI that the tool gives.",
    harm: "breaks",
    check(view, verdict) {
      const changes = view
        .sentWith("notifications/tools/list_changed", "notifications/resources/list_changed")
        .sort((a, b) => a.entry - b.entry);
      const lastChange = new Map(changes.map(({ session, entry }) => [session, entry]));
      for (const { uri, read, page, contents } of linkedViews(view).reads) {
        const { error, session } = read;
        const exists = contents.length > 0;
        if (error && error.code !== -32601 && !saysNotFound(read))
          verdict.inconclusive("The read of a view failed, but not as that of a missing resource.");
        else if (!exists && !uiSettingsIn(view.clientCapabilities(read)))
          verdict.inconclusive("A view was refused to a client that had not declared MCP Apps.");
        else if (!exists && !read.frame.probe && (lastChange.get(session) ?? 0) > page.entry)
          verdict.inconclusive("A view was missing, but the lists changed after the link to it.");
        else
          verdict
            .inCase(viewCase(uri))
            .expect(exists, read, `the contents of ${show(uri)}`, undefined, page.response);
      }
    },
  },
  {
    id: "apps.flat-link",
    level: "should",
    says: "A link under the deprecated key `ui/resourceUri` only repeats `ui.resourceUri`.",
    fix: "Put the link in `_meta.ui.resourceUri`, and keep the flat key only as a copy for older hosts.",
    check(view, verdict) {
      for (const { tool, page } of toolsWithUi(view)) {
        if (viewLinksOf(tool).length === 0) continue;
        const link = dig(tool, "_meta", "ui", "resourceUri");
        const flat = dig(tool, "_meta", FLAT_RESOURCE_URI);
        const expected = `${show(flat)} as the ui.resourceUri of ${toolCase(tool)}`;
        verdict
          .inCase(toolCase(tool))
          .expect(typeof flat !== "string" || flat === link, page, expected, show(link));
      }
    },
  },
  {
    id: "apps.sandbox-not-on-tool",
    level: "should",
    says: "`csp` and `permissions` are not put on a tool, where no host reads them.",
    fix: "Move them to the `_meta.ui` of the view's contents.",
    check(view, verdict) {
      for (const { tool, page } of toolsWithUi(view)) {
        const misplaced = SANDBOX_SETTINGS.find((name) => dig(tool, "_meta", "ui", name));
        const actual = `ui.${misplaced} in ${toolCase(tool)}`;
        verdict.inCase(toolCase(tool)).expect(!misplaced, page, "them on the view", actual);
      }
    },
  },
]);

/** The rules on the resource that is a view. */
export const appViewRules = rulesOf("appViews", {}, [
  {
    id: "apps.media-type",
    level: "must",
    says: "The contents of a view have the `mimeType` `text/html;profile=mcp-app`.",
    fix: "Set that `mimeType` on the item of `contents`, and not only in the listing.",
    harm: "breaks",
    check(view, verdict) {
      for (const { uri, read, contents } of servedViews(view)) {
        const types = contents.map(({ mimeType }) => mimeType);
        const isExact = types.includes(UI_RESOURCE_TYPE);
        if (!isExact && types.some(isViewTypeInAnySpelling))
          verdict.inconclusive("A view's media type is spelt in a way that a host may not match.");
        else
          verdict
            .inCase(viewCase(uri))
            .expect(isExact, read, `${show(UI_RESOURCE_TYPE)} for ${show(uri)}`, show(types[0]));
      }
    },
  },
  {
    id: "apps.listed-media-type",
    level: "should",
    says: "A view that is listed has that `mimeType` in the listing too.",
    fix: "Give the resource the `mimeType` `text/html;profile=mcp-app` when you register it.",
    check(view, verdict) {
      for (const { resource, page } of linkedViews(view).listings) {
        const { uri, mimeType } = resource;
        const expected = `${show(UI_RESOURCE_TYPE)} for ${show(uri)}`;
        verdict
          .inCase(viewCase(uri))
          .expect(isViewTypeInAnySpelling(mimeType), page, expected, show(mimeType));
      }
    },
  },
  {
    id: "apps.contents",
    level: "must",
    says: "The contents of a view have its URI, and its document as `text` or `blob`.",
    fix: "Return one item with the URI that was read, and the HTML in `text`.",
    harm: "breaks",
    check(view, verdict) {
      for (const { uri, read, contents } of servedViews(view)) {
        const own = verdict.inCase(viewCase(uri));
        const hasDocument = contents
          .flatMap(({ text, blob }) => [text, blob])
          .some((held) => typeof held === "string" && /\S/.test(held));
        own.expect(hasDocument, read, `a document in ${show(uri)}`, "no text and no blob");
        own.expect(contents[0]?.uri === uri, read, `the URI ${show(uri)}`, show(contents[0]?.uri));
      }
    },
  },
  {
    id: "apps.view-meta",
    level: "must",
    says: "A view's `csp`, `permissions`, `domain` and `prefersBorder` have the types that the extension defines.",
    fix: "Make each member of `csp` a list of strings and each permission `{}`, and leave out members that are null.",
    harm: "breaks",
    check(view, verdict) {
      for (const { uri, ui, at } of viewMetadata(view))
        expectShape(verdict.inCase(viewCase(uri)), at, uiResourceMeta, ui, `${show(uri)}._meta.ui`);
    },
  },
  {
    id: "apps.csp-origins",
    level: "should",
    says: "Each entry in the lists of a view's `csp` names one origin, or the subdomains of one.",
    fix: "Write entries such as `https://api.example.com` and `https://*.example.com`, with no keywords.",
    check(view, verdict) {
      for (const { uri, ui, at } of viewMetadata(view)) {
        for (const list of CSP_LISTS) {
          const sources = items(dig(ui, "csp", list)).filter((one) => typeof one === "string");
          if (sources.length === 0) continue;
          const wrong = sources.find((one) => !CSP_SOURCE.test(one) && !one.includes(REDACTED));
          const expected = `an origin in the ${list} of ${show(uri)}`;
          verdict.inCase(viewCase(uri)).expect(wrong === undefined, at, expected, show(wrong));
        }
      }
    },
  },
  {
    id: "apps.sandbox-on-contents",
    level: "should",
    says: "A view's `csp` and `permissions` are on its contents, and not only in the listing or on the result.",
    fix: "Repeat `_meta.ui` on the item of `contents`, from which a host builds the sandbox.",
    check(view, verdict) {
      for (const { uri, read, contents, listing } of servedViews(view)) {
        for (const name of SANDBOX_SETTINGS) {
          const has = (holder: unknown): unknown => dig(holder, "_meta", "ui", name);
          const isOnContents = contents.some(has);
          if (!isOnContents && !has(listing?.resource) && !has(read.result)) continue;
          const expected = `ui.${name} on the contents of ${show(uri)}`;
          const actual = `it only ${has(read.result) ? "on the result" : "in the listing"}`;
          verdict
            .inCase(viewCase(uri))
            .expect(isOnContents, read, expected, actual, listing?.page.response);
        }
      }
    },
  },
]);

/** The rules on declaring the extension, and on serving hosts that lack it. */
export const appNegotiationRules = rulesOf("appNegotiation", {}, [
  {
    id: "apps.tool-content",
    level: "must",
    says: "A tool that has a view, and that the model may call, still returns `content`.",
    fix: "Return a text block that sums up the result, for the model and for hosts without views.",
    check(view, verdict) {
      for (const call of view.answered("tools/call")) {
        const { definition = {}, result, params, frame } = call;
        const visibility = dig(definition, "_meta", "ui", "visibility");
        const isForModel = !Array.isArray(visibility) || visibility.includes("model");
        if (viewLinksOf(definition).length === 0 || !isForModel) continue;
        if (!isComplete(call) || isRefused(call) || params.task) continue;
        // A text block may be empty because of the arguments, as when a tool echoes them.
        const hasContent = objects(result?.content).length > 0;
        verdict.inCase(caseOf(frame)).expect(hasContent, call, "a content block", "none");
      }
    },
  },
  {
    id: "apps.client-mime-types",
    level: "must",
    side: "client",
    says: "A client that declares the extension lists the `mimeTypes` that it shows.",
    fix: 'Declare the extension as `{ mimeTypes: ["text/html;profile=mcp-app"] }`.',
    harm: "breaks",
    check(view, verdict) {
      for (const message of view.sent.filter(({ kind }) => kind === "request")) {
        if (!message.session.stateless && message.method !== "initialize") continue;
        const settings = uiSettingsIn(view.clientCapabilities(message));
        if (settings !== undefined)
          expectShape(verdict, message, uiClientSettings, settings, "the declaration");
      }
    },
  },
]);
