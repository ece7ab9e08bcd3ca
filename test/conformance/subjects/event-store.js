// The events that the model server has sent in its sessions, kept so that a stream can be resumed.

export function eventStore(omits) {
  const events = [];
  return {
    /** Returns the stream of one request. It outlives the connection that carries it. */
    open(session, response) {
      const stream = {
        response,
        send(data) {
          const id = omits === "fresh event ids" ? "1" : `${events.length}`;
          const text = `${session ? `id: ${id}\n` : ""}data: ${data}\n\n`;
          if (session) events.push({ id, session, stream, text });
          stream.response.write(text);
        },
        end() {
          stream.hasEnded = true;
          stream.response.end();
        },
      };
      return stream;
    },

    /** Moves an event's stream to a new connection. Returns false if there is no such event. */
    resume(session, id, response) {
      const known = events.filter((one) => one.session === session || omits === "sessions apart");
      const at = known.findIndex((event) => event.id === id);
      if (at === -1) return false;
      const { stream } = known[at];
      const missed = known
        .slice(omits === "skipping the named event" ? at : at + 1)
        .filter((event) => event.stream === stream || omits === "streams apart");
      response.write(missed.map(({ text }) => text).join(""));
      if (omits === "going on after a replay") return true;
      if (stream.hasEnded) response.end();
      else stream.response = response;
      return true;
    },
  };
}
