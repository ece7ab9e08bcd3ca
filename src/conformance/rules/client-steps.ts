import { show } from "../json.js";
import { rulesOf } from "./rule.js";

/** A staged server's result carries this key in `_meta` to say what the client should do next. */
export const NEXT_STEP = "com.example.tenon-check/next-call";

/** The rule that shows whether a client took in what a staged server sent it. */
export const stepRules = rulesOf("messages", { side: "client" }, [
  {
    id: "message.client-copes",
    level: "must",
    says: "A client reads every legal framing of a response, and goes on with its steps.",
    check({ sessions, all }, verdict) {
      const lastWord = new Map(
        all.sessions.flatMap(({ messages, connection }) =>
          messages
            .filter(({ from, kind }) => from === "client" && kind === "request")
            .map(({ entry }) => [connection, entry] as const),
        ),
      );
      for (const { messages, connection } of sessions) {
        for (const request of messages) {
          const { response, result, from } = request;
          const meta = result?._meta;
          if (
            from !== "client" ||
            !response ||
            !(typeof meta === "object" && meta && NEXT_STEP in meta)
          )
            continue;
          const wentOn = (lastWord.get(connection) ?? -1) > request.entry;
          verdict.expect(
            wentOn,
            request,
            `the next step after ${show(request.method)}`,
            "none",
            response,
          );
        }
      }
    },
  },
]);
