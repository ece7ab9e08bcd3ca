#!/usr/bin/env node
import { messageOf, printable, quote, suggest } from "../util/text.js";
import { VERSION } from "../util/version.js";
import { Interrupted } from "./interrupts.js";
import { flushOutput, output } from "./output.js";
import type { Subcommand } from "./subcommand.js";
import { paint, print } from "./terminal.js";

/** A command is loaded only when it is run, so that each one starts quickly. */
const COMMANDS: Record<string, { summary: string; load(): Promise<Subcommand> }> = {
  list: {
    summary: "show what a server offers",
    load: async () => (await import("./commands/list.js")).listCommand,
  },
  call: {
    summary: "call a tool",
    load: async () => (await import("./commands/call.js")).callCommand,
  },
  read: {
    summary: "read a resource",
    load: async () => (await import("./commands/read.js")).readCommand,
  },
  prompt: {
    summary: "fill in a prompt",
    load: async () => (await import("./commands/prompt.js")).promptCommand,
  },
  types: {
    summary: "print TypeScript types for a server's tools",
    load: async () => (await import("./commands/types.js")).typesCommand,
  },
  search: {
    summary: "find servers in a registry",
    load: async () => (await import("./commands/search.js")).searchCommand,
  },
  add: {
    summary: "try a server, and write it into a host's configuration",
    load: async () => (await import("./commands/add.js")).addCommand,
  },
  check: {
    summary: "judge a server against the specification",
    load: async () => (await import("./commands/check.js")).checkCommand,
  },
  "check-client": {
    summary: "judge a client against the specification",
    load: async () => (await import("./commands/check-client.js")).checkClientCommand,
  },
  lint: {
    summary: "find what real hosts and model APIs would reject",
    load: async () => (await import("./commands/lint.js")).lintCommand,
  },
  diff: {
    summary: "tell whether a release breaks callers",
    load: async () => (await import("./commands/diff.js")).diffCommand,
  },
  login: {
    summary: "log in to a protected server",
    load: async () => (await import("./commands/login.js")).loginCommand,
  },
  logout: {
    summary: "forget a login, and revoke its tokens",
    load: async () => (await import("./commands/logout.js")).logoutCommand,
  },
  gateway: {
    summary: "serve one server or many, on stdio or over HTTP",
    load: async () => (await import("./commands/gateway.js")).gatewayCommand,
  },
  tap: {
    summary: "sit between a host and a server, and record",
    load: async () => (await import("./commands/tap.js")).tapCommand,
  },
  explain: {
    summary: "narrate a transcript",
    load: async () => (await import("./commands/explain.js")).explainCommand,
  },
  replay: {
    summary: "play one side of a transcript again, and compare",
    load: async () => (await import("./commands/replay.js")).replayCommand,
  },
  inspect: {
    summary: "browse and call a server on a live page",
    load: async () => (await import("./commands/inspect.js")).inspectCommand,
  },
};

const HELP = `Usage: tenon COMMAND [OPTIONS] TARGET

${Object.entries(COMMANDS)
  .map(([name, { summary }]) => `  ${name.padEnd(14)}${summary}`)
  .join("\n")}

Examples:
  tenon list -- node server.js
  tenon call add_todo title=Milk --url http://127.0.0.1:3000/mcp

Run tenon COMMAND --help for a command's options.
Exit codes: 0 fine, 1 the server or client under test failed, 2 could not run or finish.`;

const isHelp = (arg: string): boolean => arg === "--help" || arg === "-h";

async function main([name, ...args]: string[]): Promise<number> {
  if (name === "help" && args[0] !== undefined) return main([args[0], "--help"]);
  if (name === undefined || name === "help" || isHelp(name)) {
    (name === undefined ? process.stderr : output).write(`${HELP}\n`);
    return name === undefined ? 2 : 0;
  }
  if (name === "--version" || name === "-v") {
    print(VERSION);
    return 0;
  }
  const entry = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!entry) {
    const hint = suggest(name, Object.keys(COMMANDS));
    throw new Error(`There is no command ${quote(name)}.${hint} Run tenon --help for the list.`);
  }
  const command = await entry.load();
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (!own.some(isHelp)) return command.run(args);
  print(command.help);
  return 0;
}

try {
  process.exitCode = await main(process.argv.slice(2));
  await flushOutput();
} catch (error) {
  // `parseArgs` advises putting an unknown flag after `--`, where it would be the server's command.
  const message = messageOf(error).replace(/ To specify a positional argument .*/s, "");
  process.stderr.write(`${paint("red", "tenon:", process.stderr)} ${printable(message)}\n`);
  process.exitCode = error instanceof Interrupted ? error.exitCode : 2;
}
