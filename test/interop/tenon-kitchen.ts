// The example server `kitchen` on Tenon. Run with the argument `stdio`, it serves stdio.
import { once } from "node:events";
import { Server, ToolError } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";
import { HOW_MANY, MENU, NAME_IT, PHOTO, WEIGH } from "./kitchen.js";

export function tenonKitchen() {
  const server = new Server({ name: "kitchen", version: "1.0.0", pageSize: 3 });
  let stopped = 0;

  server.tool("weigh", WEIGH, ({ eggs }) => ({ grams: eggs * 50 }));
  server.tool("burn", {}, () => {
    throw new ToolError("The toast is burnt.");
  });
  server.tool("plate", {}, () => ({
    content: [
      { type: "image", data: "AP+A", mimeType: "image/png" },
      { type: "audio", data: "AP+A", mimeType: "audio/wav" },
      { type: "resource_link", uri: MENU, name: "menu" },
    ],
  }));
  server.tool("simmer", {}, async (_, context) => {
    context.log("warning", "The pot is hot.");
    context.progress(1, 2);
    await once(context.signal, "abort");
    return `${++stopped}`;
  });
  server.tool("stopped", {}, () => `${stopped}`);
  server.tool("plan", {}, async (_, context) => {
    const [pantry] = await context.roots("where");
    const dish = await context.sample("what", NAME_IT);
    return `${dish.content.text} from ${pantry.uri}`;
  });
  server.tool("invite", {}, async (_, context) => {
    const { content } = await context.elicit("guests", HOW_MANY);
    return `A table for ${content.guests}`;
  });
  server.tool("restock", {}, () => {
    server.listChanged("tools");
    server.resourceUpdated(MENU);
    return "Restocked.";
  });
  server.resource(MENU, { name: "menu" }, () => "Soup");
  server.resource("kitchen://photo", { name: "photo" }, () => PHOTO);
  server.resource("kitchen://recipes/{dish}", { name: "recipe" }, ({ dish }) => `Cook ${dish}.`);
  server.prompt(
    "review",
    {
      arguments: [{ name: "dish", required: true }],
      complete: {
        dish: (typed) => ["soup", "stew", "tart"].filter((one) => one.startsWith(typed)),
      },
    },
    ({ dish }) => `Review the ${dish}.`,
  );
  return server;
}

if (process.argv[2] === "stdio") await serveStdio(tenonKitchen());
