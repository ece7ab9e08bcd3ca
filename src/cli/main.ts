#!/usr/bin/env node
import { messageOf, printable, quote, suggest } from "../util/text.js";
import { VERSION } from "../util/version.js";
import { Interrupted } from "./interrupts.js";
import { flushOutput, output } from "./output.js";
import { paint, print } from "./terminal.js";

interface Command {
  help: string;
  run(args: string[]): Promise<number>;
}

const COMMANDS: Record<string, [job: string, load: () => Promise<Command>]> = {
  list: ["show what a server offers", () => import("./list.js")],
  call: ["call a tool", () => import("./call.js")],
  read: ["read a resource", () => import("./read.js")],
  prompt: ["fill in a prompt", () => import("./prompt.js")],
  check: ["judge a server against the specification", () => import("./check.js")],
  "check-client": ["judge a client against the specification", () => import("./check-client.js")],
  login: ["log in to a protected server", () => import("./login.js")],
  logout: ["forget a login, and revoke its tokens", () => import("./logout.js")],
  tap: ["sit between a host and a server, and record", () => import("./tap.js")],
  explain: ["narrate a transcript", () => import("./explain.js")],
  replay: ["play one side of a transcript again, and compare", () => import("./replay.js")],
  inspect: ["browse and call a server on a live page", () => import("./inspect.js")],
};

const HELP = `Usage: tenon COMMAND [OPTIONS] TARGET

${Object.entries(COMMANDS)
  .map(([name, [job]]) => `  ${name.padEnd(14)}${job}`)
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
  const command = await entry[1]();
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
