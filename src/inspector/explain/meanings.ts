import type { SectionName } from "../../conformance/rules/sections.js";
import type { StepTopic } from "./explanation.js";

/** What a method is for. */
export interface MethodMeaning {
  topic: StepTopic;
  section: SectionName;
  /** The link for a method of an extension that has a spec of its own. */
  spec?: string;
  /** The sentence for the request or the notification. */
  sent: string;
  /** The sentence for its result. */
  answered?: string;
}

type Sentences = Record<string, [sent: string, answered?: string]>;

function about(
  topic: StepTopic,
  section: SectionName,
  methods: Sentences,
): [string, MethodMeaning][] {
  return Object.entries(methods).map(([method, [sent, answered]]) => [
    method,
    { topic, section, sent, answered },
  ]);
}

const SKILLS_SPEC =
  "https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx";

function aboutSkills(anchor: string, methods: Sentences): [string, MethodMeaning][] {
  return about("resources", "resources", methods).map(([method, meaning]) => [
    method,
    { ...meaning, spec: `${SKILLS_SPEC}#${anchor}` },
  ]);
}

/** The meaning of every method of every revision, and of the extensions for tasks and skills. */
export const MEANINGS: ReadonlyMap<string, MethodMeaning> = new Map([
  ...about("lifecycle", "lifecycle", {
    initialize: [
      "The client opens the handshake: it proposes a revision and says what it can be asked.",
      "The server picks the revision and says what it offers; these terms hold for the session.",
    ],
    "notifications/initialized": ["The client accepts the terms, and ordinary work may begin."],
  }),
  ...about("lifecycle", "discovery", {
    "server/discover": [
      "The client asks which revisions the server speaks and what it offers.",
      "The server describes itself; no session starts, as each request will bring its own terms.",
    ],
  }),
  ...about("tools", "tools", {
    "tools/list": [
      "The client asks which tools there are, so that the host can offer them to its model.",
      "The server describes each tool: its name, its purpose and a JSON Schema for its arguments.",
    ],
    "tools/call": [
      "The client runs a tool, usually because the model chose it and wrote these arguments.",
      "The tool has finished, and the host can hand this result to the model.",
    ],
    "notifications/tools/list_changed": [
      "The server's tools have changed, so the client should list them again.",
    ],
  }),
  ...about("resources", "resources", {
    "resources/list": [
      "The client asks what data there is to read.",
      "The server names each resource by a URI; the host decides which ones the model sees.",
    ],
    "resources/templates/list": [
      "The client asks for the families of resources that are too many to list.",
      "The server gives URI templates, whose blanks the client can fill in.",
    ],
    "resources/read": [
      "The client fetches one resource by its URI.",
      "The server sends the content, as text or as bytes in base64.",
    ],
    "resources/subscribe": [
      "The client asks to be told whenever this resource changes.",
      "The server will announce each change until the client unsubscribes.",
    ],
    "resources/unsubscribe": [
      "The client no longer wants to hear about this resource.",
      "The server will stop announcing its changes.",
    ],
    "notifications/resources/updated": [
      "A resource that the client follows has changed; to see how, it must read it again.",
    ],
    "notifications/resources/list_changed": [
      "Resources have come or gone, so the client should list them again.",
    ],
  }),
  ...aboutSkills("listing-skills", {
    "skills/list": [
      "The client asks which skills there are: folders of instructions that a model can load.",
      "The server gives each skill's frontmatter and its files' digests; the list may be partial.",
    ],
  }),
  ...aboutSkills("getting-a-skill", {
    "skills/get": [
      "The client asks for one skill by the URI of its SKILL.md, whether or not it was listed.",
      "The server gives the skill's frontmatter, and the digests to check its files against.",
    ],
  }),
  ...aboutSkills("reading-directories", {
    "resources/directory/read": [
      "The client asks what one directory holds, such as a skill's folder of templates.",
      "The server names the directory's own files and directories, without their content.",
    ],
  }),
  ...about("prompts", "prompts", {
    "prompts/list": [
      "The client asks which prompts there are, to offer them to the user as commands.",
      "The server names each prompt and the arguments that it takes.",
    ],
    "prompts/get": [
      "The user has picked a prompt, and the client asks for it with its blanks filled in.",
      "The server sends messages that are ready to go into the conversation with the model.",
    ],
    "notifications/prompts/list_changed": [
      "The server's prompts have changed, so the client should list them again.",
    ],
  }),
  ...about("utilities", "completion", {
    "completion/complete": [
      "The user is typing an argument, and the client asks how it might go on.",
      "The server suggests values, the best first.",
    ],
  }),
  ...about("questions", "elicitation", {
    "elicitation/create": [
      "The server needs something from the user, and asks the client to put the question.",
      "The client reports what the user chose: to accept, to decline or to cancel.",
    ],
    "notifications/elicitation/complete": [
      "The user has finished what the server sent them to a web page for.",
    ],
  }),
  ...about("questions", "sampling", {
    "sampling/createMessage": [
      "The server asks to borrow the host's model, which the host may refuse.",
      "The client sends what the model wrote.",
    ],
  }),
  ...about("questions", "roots", {
    "roots/list": [
      "The server asks which folders the user is working in.",
      "The client names its folders; this is guidance, and nothing enforces it.",
    ],
    "notifications/roots/list_changed": [
      "The client's folders have changed, so the server should ask for them again.",
    ],
  }),
  ...about("utilities", "subscriptions", {
    "subscriptions/listen": [
      "The client names the changes that it wants to hear of; this request stays open to " +
        "carry them.",
      "The server ends the subscription in good order.",
    ],
    "notifications/subscriptions/acknowledged": [
      "The server confirms which of those changes it will announce.",
    ],
  }),
  ...about("utilities", "ping", {
    ping: ["One side checks that the other is still there.", "It is: an empty result says so."],
  }),
  ...about("utilities", "progress", {
    "notifications/progress": [
      "A slow request is still being worked on; the token tells which one.",
    ],
  }),
  ...about("utilities", "cancellation", {
    "notifications/cancelled": [
      "The sender gives up on a request: the work should stop, and no answer is owed.",
    ],
  }),
  ...about("utilities", "logging", {
    "logging/setLevel": [
      "The client chooses how severe a log message must be for the server to send it.",
      "The server will log at that level from now on.",
    ],
    "notifications/message": ["The server sends a log message, for people rather than the model."],
  }),
  ...about("tasks", "tasks", {
    "tasks/get": ["The client polls a task to see how far it has come."],
    "tasks/update": [
      "The client answers the questions that a task is waiting on.",
      "The server has the answers; a later poll will show the task going on.",
    ],
    "tasks/cancel": [
      "The client asks for a task to be stopped.",
      "The server has heard, though the task may still finish first.",
    ],
    "notifications/tasks": ["The server pushes a task's new state, which saves the client a poll."],
    "tasks/list": ["The client asks which tasks it has.", "The server gives the state of each."],
    "tasks/result": [
      "The client waits for a task to end; the task's questions can come meanwhile.",
      "The task has ended, and this is the result that the call would have had.",
    ],
    "notifications/tasks/status": ["A task's state has changed, which saves its owner a poll."],
  }),
]);

/** What it means when a poll finds a task in each status. */
export const TASK_STATUS_MEANINGS: ReadonlyMap<unknown, string> = new Map([
  ["working", "The task is still running, so the client should wait and poll again."],
  ["input_required", "The task is paused until the client answers its questions by tasks/update."],
  ["completed", "The task has finished, and carries the result that the call would have had."],
  ["failed", "The task has ended with a protocol error, which it carries."],
  ["cancelled", "The task was cancelled, which does not undo what it had done by then."],
]);

/**
 * What each status means for the early, experimental form of tasks, where a poll carries neither
 * the task's questions nor its result.
 */
export const EARLY_TASK_STATUS_MEANINGS: ReadonlyMap<unknown, string> = new Map([
  ...TASK_STATUS_MEANINGS,
  ["input_required", "The task is paused on a question, which tasks/result will bring."],
  ["completed", "The task has finished, and tasks/result will fetch its result."],
  ["failed", "The task has failed, and tasks/result will say how."],
]);

/** What it means when `server/discover` fails with an error that no stateless server would send. */
export const PREDATES_DISCOVERY =
  "The server predates discovery, so the client should fall back on the handshake.";

/** What each error code means. */
export const ERROR_MEANINGS: ReadonlyMap<unknown, string> = new Map([
  [-32700, "The receiver could not parse the text as JSON."],
  [-32600, "The receiver got JSON that is not a request it can accept now."],
  [-32601, "The receiver does not have this method, or has not declared its capability."],
  [-32602, "The method exists, but its parameters are wrong or name something unknown."],
  [-32603, "Something went wrong inside the receiver; its own log should say what."],
  [-32002, "There is no resource with this URI."],
  [-32020, "The HTTP headers do not repeat what the body says."],
  [-32021, "The server needs a capability that the client did not declare in this request."],
  [-32022, "The server does not speak that revision, and lists those to try instead."],
  [-32042, "The user must visit a web page before this request can be tried again."],
]);

/** What each HTTP status means in MCP. */
export const HTTP_STATUS_MEANINGS: ReadonlyMap<number, string> = new Map([
  [400, "The server refuses the request as it stands; often a header is missing or wrong."],
  [401, "The server wants a valid access token; WWW-Authenticate may say where to get one."],
  [403, "The server refuses this caller: the Origin is foreign, or the token lacks a scope."],
  [404, "Nothing is at this address, or the server has forgotten the session."],
  [405, "The server does not offer this HTTP method here; for GET and DELETE that is allowed."],
  [406, "The Accept header must name both application/json and text/event-stream."],
  [413, "The message is larger than the server allows."],
  [415, "The body must be sent as application/json."],
  [429, "The caller has sent too much, and should wait."],
]);
