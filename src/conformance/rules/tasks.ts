// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { dig, items, members, show, writeJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { MODERN, STATELESS, TASKS_EXTENSION_ID } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { shapesOf } from "../shapes/methods.js";
import { inspect } from "../shapes/shape.js";
import { expectError, isGuessable, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const METHODS = ["tasks/get", "tasks/update", "tasks/cancel"];
const FINAL: unknown[] = ["completed", "failed", "cancelled"];

const hasTasks = (capabilities: unknown): boolean =>
  Boolean(dig(capabilities, "extensions", TASKS_EXTENSION_ID));

function created({ requests }: RuleView): RecordedMessage[] {
  return requests.filter(
    ({ result, method }) => result?.resultType === "task" && !METHODS.includes(method),
  );
}

/**
 * Returns the task requests to a server that has the extension. `declaring` selects those from
 * clients that declared it too, or those from clients that did not.
 */
function taskRequests(view: RuleView, declaring: boolean, ...methods: string[]): RecordedMessage[] {
  if (!hasTasks(view.transcript.discovered?.capabilities)) return [];
  return view
    .answered(...methods)
    .filter((request) => hasTasks(view.clientCapabilities(request)) === declaring);
}

const isUnknown = ({ params }: RecordedMessage): boolean => params.taskId === NONEXISTENT.task;

/** Returns the states that polling showed for each task, in order. */
function histories(view: RuleView): { poll: RecordedMessage; task: JsonRecord }[][] {
  const polls = view
    .answered("tasks/get")
    .flatMap((poll) => (poll.result ? [{ poll, task: poll.result }] : []));
  return [...group(polls, ({ poll }) => poll.params.taskId).values()];
}

/** The rules of the tasks extension. */
export const taskRules = rulesOf("tasks", { revisions: MODERN }, [
  {
    id: "tasks.negotiated",
    level: "must",
    says: "A task answers only a tool call, and only if both sides declared the extension.",
    fix: "Return a task only if that request's capabilities have the extension.",
    harm: "breaks",
    check(view, verdict) {
      const offered = view.transcript.discovered?.capabilities;
      for (const request of created(view)) {
        const declared =
          hasTasks(view.clientCapabilities(request)) && (!offered || hasTasks(offered));
        verdict.expect(
          declared && request.method === "tools/call",
          request,
          "an ordinary result",
          "a task",
        );
      }
    },
  },
  {
    id: "tasks.shape",
    level: "must",
    says: "A task has an id, a status, its times, and the result, error or questions of that status.",
    fix: "Include every member that the extension requires, with `ttlMs` as null if there is no limit.",
    harm: "breaks",
    check: shapeOf("task", "tasks/get", "notifications/tasks"),
  },
  {
    id: "tasks.durable",
    level: "must",
    says: "A task can be fetched from the moment it is returned until its time to live is over.",
    fix: "Store the task before you return it.",
    harm: "breaks",
    check(view, verdict) {
      const origins = new Map(created(view).map((call) => [call.result?.taskId, call]));
      for (const poll of taskRequests(view, true, "tasks/get")) {
        const call = origins.get(poll.params.taskId);
        const ttl = call?.result?.ttlMs;
        const age = (poll.response?.time ?? 0) - (call?.time ?? 0);
        if (!call || (typeof ttl === "number" && age >= ttl)) continue;
        const holds =
          poll.result?.taskId === poll.params.taskId && poll.result?.resultType === "complete";
        verdict.expect(
          holds,
          poll,
          'that task, with the resultType "complete"',
          undefined,
          call.response,
        );
      }
    },
  },
  {
    id: "tasks.final",
    level: "must",
    says: "A task that has completed, failed or been cancelled stays so.",
    fix: "Ignore any change to a task that has ended.",
    check(view, verdict) {
      for (const history of histories(view)) {
        const end = history.find(({ task }) => FINAL.includes(task.status));
        for (const { poll, task } of history) {
          if (!end?.poll.response || poll.entry < end.poll.response.entry) continue;
          const { status } = end.task;
          verdict.expect(
            task.status === status,
            poll,
            show(status),
            show(task.status),
            end.poll.response,
          );
        }
      }
    },
  },
  {
    id: "tasks.result",
    level: "must",
    says: "A completed task holds what the call would have returned, and a tool's error is no failure.",
    fix: "Store the tool's whole result, and mark a task as failed only for a protocol error.",
    harm: "breaks",
    check(view, verdict) {
      const shape = shapesOf(STATELESS).results.get("tools/call");
      for (const { poll, task } of histories(view).flat()) {
        if (task.status === "failed") {
          verdict.expect(
            !dig(task, "result", "isError"),
            poll,
            'the status "completed"',
            '"failed"',
          );
        }
        if (task.status !== "completed" || !shape || task.result === undefined) continue;
        const { problems } = inspect(shape, task.result, "result.result");
        const problem = problems.find(({ topic }) => topic === "shape");
        verdict.expect(!problem, poll, problem?.expected ?? "", problem?.actual);
      }
    },
  },
  {
    id: "tasks.question-keys",
    level: "must",
    says: "Within a task, a key never stands for two different questions.",
    fix: "Number a task's questions with a counter.",
    check(view, verdict) {
      for (const history of histories(view)) {
        const meanings = new Map<string, string>();
        for (const { poll, task } of history) {
          for (const [key, question] of members(task.inputRequests)) {
            const same = (meanings.get(key) ?? writeJson(question)) === writeJson(question);
            meanings.set(key, writeJson(question));
            verdict.expect(same, poll, "a new key", `${show(key)} for another question`);
          }
        }
      }
    },
  },
  {
    id: "tasks.acknowledged",
    level: "must",
    says: "An update or a cancellation that succeeds is acknowledged with an empty, complete result.",
    fix: "Return an empty result, and leave the state to `tasks/get`.",
    check(view, verdict) {
      for (const request of taskRequests(view, true, "tasks/update", "tasks/cancel")) {
        const { result, error } = request;
        if (isUnknown(request) || (error && error.code !== -32601)) continue;
        const empty = members(result).every(([name]) => name === "_meta" || name === "resultType");
        verdict.expect(empty && result?.resultType === "complete", request, "an empty result");
      }
    },
  },
  {
    id: "tasks.unknown-get",
    level: "must",
    says: "Fetching a task that does not exist gets error -32602.",
    fix: "Answer an id that is not in your store with -32602.",
    check: (view, verdict) =>
      expectError(verdict, taskRequests(view, true, "tasks/get").filter(isUnknown), -32602),
  },
  {
    id: "tasks.unknown-change",
    level: "should",
    says: "Updating or cancelling a task that does not exist gets error -32602.",
    fix: "Look the task up before you acknowledge.",
    check(view, verdict) {
      expectError(
        verdict,
        taskRequests(view, true, "tasks/update", "tasks/cancel").filter(isUnknown),
        -32602,
      );
    },
  },
  {
    id: "tasks.undeclared",
    level: "must",
    says: "A client that asks about tasks without declaring the extension gets error -32021.",
    fix: "Test the request's capabilities in every method of the extension.",
    check(view, verdict) {
      if (!hasTasks(view.transcript.discovered?.capabilities)) return;
      const listens = view.requests.filter(
        (request) =>
          items(dig(request.params, "notifications", "taskIds")).length > 0 &&
          !hasTasks(view.clientCapabilities(request)),
      );
      expectError(verdict, [...taskRequests(view, false, ...METHODS), ...listens], -32021);
    },
  },
  {
    id: "tasks.unguessable",
    level: "must",
    says: "Task ids are too long and too unlike each other to be guessed.",
    fix: "Take the id from a secure random source, such as a version 4 UUID.",
    check(view, verdict) {
      let previous: string | undefined;
      for (const request of created(view)) {
        const id = request.result?.taskId;
        if (typeof id !== "string") continue;
        verdict.expect(!isGuessable(id, previous), request, "a random id", show(id));
        previous = id;
      }
    },
  },
  {
    id: "tasks.poll-interval",
    level: "should",
    side: "client",
    says: "A client waits for `pollIntervalMs` between two polls that have nothing in between.",
    fix: "Sleep for `pollIntervalMs` after each poll.",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const requests = messages.filter(
          ({ from, method }) => from === "client" && METHODS.includes(method),
        );
        for (const ofTask of group(requests, ({ params }) => params.taskId).values()) {
          for (const [index, poll] of ofTask.entries()) {
            const previous = ofTask[index - 1];
            const interval = previous?.result?.pollIntervalMs;
            if (poll.method !== "tasks/get" || previous?.result?.status !== "working") continue;
            if (typeof interval !== "number" || poll.time === 0) continue;
            const waited = Math.round(poll.time - previous.time);
            verdict.expect(
              waited >= interval * 0.8,
              poll,
              `a wait of ${interval} ms`,
              `${waited} ms`,
              previous.response,
            );
          }
        }
      }
    },
  },
]);
