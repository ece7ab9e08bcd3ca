// A value that is typed or sent arrives unchanged, or is refused with the name of its field.
import { readFileSync, writeFileSync } from "node:fs";
import { formatTranscript } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { listening } from "../../scripts/fixtures/processes.js";
import { builtCli, client, handshake, LEDGER, LONG_ID, scratch, server } from "./support.js";
import { transcriptOf } from "./support.js";

const tenon = builtCli();
const path = scratch();
const ledger = (args, input?) => tenon.run([...args, ...LEDGER], input);

describe.concurrent("in the terminal", () => {
  test.each([
    [["call", "echo", `id=${LONG_ID}`], `"arguments":{"id":${LONG_ID}}`],
    [["call", "echo", `filter={"in":[-${LONG_ID}]}`], `{"in":[-${LONG_ID}]}`],
    [["call", "echo", "price=19.990"], '{"price":19.99}'],
    [["call", "row"], `"id": ${LONG_ID}`],
    [["call", "row", "--json"], `"id": ${LONG_ID}`],
    [["call", "row", "--verbose"], `info: {"id":${LONG_ID}}`],
    [["call", "fail"], `{"id":${LONG_ID}}`],
    [["call", "fail", "--json"], `"id": ${LONG_ID}`],
    [["list", "--json"], '"maximum": 9223372036854775807'],
  ])("%j shows %s", async (args, shown) => {
    const { stdout, stderr } = await ledger(args);
    expect(stdout + stderr).toContain(shown);
  });

  test("an answer to a form keeps its digits and its spaces", async () => {
    const { stdout } = await ledger(["call", "ask"], `1e400\n${LONG_ID}\n  two \n`);
    expect(stdout).toContain(`{"id":${LONG_ID},"note":"  two "}`);
  });

  test.each([
    [["call", "echo", "price=1e400"], /"price" is a number that cannot/],
    [["call", "echo", "price=1e-400"], /"price" is a number that cannot/],
    [["call", "echo", "price=0.12345678901234567890123"], /"price" is a number that cannot/],
    [["call", "echo", 'filter={"a":[0,{"b":1e400}]}'], /"filter.a.1.b" is a number/],
    [["call", "echo", 'filter={"a":{"a":1},"\\u0061":2}'], /"filter.a" is given twice/],
    [["prompt", "greet", "who=a", "who=b"], /"who" is given twice/],
    [["check", "--call", 'echo={"price":1e400}'], /"echo.price" is a number/],
    [["check", "--call", "echo={}", "--call", "echo"], /--call "echo" is given twice/],
    [["list", "--env", "A=1", "--env", "A=2"], /--env "A" is given twice/],
    [["list", "--header", "A: 1"], /--header goes with a URL/],
    [["list", "--server", "desk"], /--server goes with --config/],
  ])("%j is refused", async (args, message) => {
    expect(await ledger(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test("the checker sends the digits of --call", async () => {
    const call = ["--call", `echo={"id":${LONG_ID}}`, "--revision", "2025-11-25"];
    await ledger(["check", ...call, "--out", path("checked")]);
    expect(readFileSync(path("checked"), "utf8")).toContain(`arguments\\":{\\"id\\":${LONG_ID}}`);
  });
});

describe.concurrent("in a transcript", () => {
  const request = (id, argument = LONG_ID) =>
    `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"row","arguments":{"id":${argument}}}}`;
  const answer = (id, value) =>
    `{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":{"id":${value}}}}`;
  const saved = (name, ...messageFrom) => {
    writeFileSync(path(name), formatTranscript(transcriptOf([...handshake(), ...messageFrom])));
    return path(name);
  };
  const NEXT_ID = "1234567890123456790";

  test("explain shows every digit, and pairs ids that differ in the last one", async () => {
    const [first, second] = [client(request(LONG_ID)), client(request(NEXT_ID))];
    const file = saved("paired", first, second, server(answer(NEXT_ID, LONG_ID)));
    const { stdout } = await tenon.run(["explain", file]);
    expect(stdout).toContain(`#${LONG_ID}  row {"id":${LONG_ID}}  (never answered)`);
    expect(stdout).toContain(`#${NEXT_ID}  {"id":${LONG_ID}}  (answers step 6`);
    expect(stdout).not.toContain("(MUST)");
  });

  test("replay sees a difference in the last digit", async () => {
    const file = saved("replayed", client(request(LONG_ID)), server(answer(LONG_ID, NEXT_ID)));
    const ignored = ["serverInfo", "capabilities", "notifications/message"];
    const { code, stdout } = await ledger([
      "replay",
      file,
      ...ignored.map((one) => `--ignore=${one}`),
    ]);
    expect(code).toBe(1);
    expect(stdout).toContain(`- recorded  ${NEXT_ID}\n    + live      ${LONG_ID}`);
  });

  test("--serve repeats any number, and does not match one that differs by 1", async () => {
    const numbers = `[${LONG_ID},1e400,0.12345678901234567890123]`;
    const file = saved("served", client(request(1)), server(answer(1, numbers)));
    const asked = `${request(LONG_ID)}\n${request(2, NEXT_ID)}\n`;
    const { stdout } = await tenon.run(["replay", file, "--serve"], asked);
    expect(stdout.split("\n", 2)).toEqual([
      answer(LONG_ID, numbers),
      expect.stringContaining("is not in the recording"),
    ]);
  });

  test("a request with a long id is replayed over HTTP", async ({ onTestFinished }) => {
    const file = saved("posted", client(request(LONG_ID)), server(answer(LONG_ID, NEXT_ID)));
    const { url, stop } = await listening(tenon.command("replay", file, "--serve", "--port", "0"));
    onTestFinished(async () => void (await stop()));
    expect(await tenon.run(["replay", file, "--url", url])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("2 of the server's 2 messages"),
    });
  });

  test("a secret that is a part of an id's digits leaves the id alone", async () => {
    const env = { ...process.env, DOOR_KEY: LONG_ID.slice(2, 12) };
    await tenon.run(["tap", "--out", path("tapped"), ...LEDGER], `${request(1)}\n`, { env });
    expect(readFileSync(path("tapped"), "utf8").split(LONG_ID)).toHaveLength(4);
  });
});
