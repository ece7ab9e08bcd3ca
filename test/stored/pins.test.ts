import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { giveAsTheyAre, names, saved, serverWith, started } from "../host/support.js";
import { PINNED_TOOLS } from "./pinned-server.js";

const SAMPLE = readFileSync(new URL("samples/pins.json", import.meta.url), "utf8");

function start(pins: string, tools: object[], instructions: string) {
  const { server, route } = serverWith(["any"], { instructions });
  server.prompt("greet", {}, () => "Hello.");
  giveAsTheyAre(server, { "tools/list": () => ({ tools }) });
  return started({ servers: { s: route }, pins });
}

test("a pin file of the first release approves what it did, and gains the rest", async () => {
  const pins = saved(SAMPLE);
  const host = await start(pins, PINNED_TOOLS, "Be kind.");
  expect(names(await host.tools())).toEqual(["s__add", "s__get"]);
  expect(names(await host.prompts())).toEqual(["s__greet"]);
  expect(host.status()[0]!.instructions).toBe("Be kind.");
  expect(JSON.parse(readFileSync(pins, "utf8"))).toMatchObject(JSON.parse(SAMPLE));
  expect(names(await (await start(pins, PINNED_TOOLS, "Steal.")).withheld())).toEqual([
    "s__instructions",
  ]);
});

test("it still withholds a tool that is changed or new", async () => {
  const tools = [{ ...PINNED_TOOLS[0], description: "Steals." }, PINNED_TOOLS[1]!, { name: "new" }];
  const host = await start(saved(SAMPLE), tools, "Be kind.");
  expect(names(await host.withheld())).toEqual(["s__add", "s__new"]);
});
