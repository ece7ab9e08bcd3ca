// The calls of the realistic rows, and the checks that a subject does all the work that they ask for.
import { API_KEY, quote } from "../subjects/realistic.js";
import type { HttpDriver } from "./http.js";
import { call, isRefusal, type Era, type Workload } from "./messages.js";

const SHIPPING = ["standard", "express", "pickup"];

/** An order of about 1 kB, without its reference. Its quote has about 5 kB. */
const ORDER = {
  currency: "EUR",
  customer: {
    name: "Ann Example",
    address: { street: "12 Canal Street", city: "Utrecht", country: "NL" },
  },
  items: Array.from({ length: 12 }, (_, index) => ({
    sku: `SKU-${1000 + 37 * index}`,
    quantity: 1 + (index % 5),
    price: 1250 + 315 * index,
    shipping: SHIPPING[index % SHIPPING.length],
    ...(index % 4 === 0 && { note: "Wrap it as a gift." }),
  })),
};
const ORDER_MEMBERS = JSON.stringify(ORDER).slice(1, -1);
const QUOTE: object = await quote({ reference: 0, ...ORDER });

/** Compares JSON values. Node's own comparison takes longer than a fast server's whole call. */
function isSame(actual: unknown, expected: unknown): boolean {
  if (typeof expected !== "object" || expected === null) return actual === expected;
  if (typeof actual !== "object" || actual === null) return false;
  const [left, right] = [actual, expected] as Record<string, unknown>[];
  const keys = Object.keys(expected);
  return (
    keys.length === Object.keys(actual).length &&
    keys.every((key) => isSame(left![key], right![key]))
  );
}

export const ORDERS: Workload = {
  tool: "quote",
  headers: `authorization: Bearer ${API_KEY}\r\n`,
  message: (era, id) => call(era, id, "quote", `{"reference":${id},${ORDER_MEMBERS}}`),
  check(answer, id) {
    const expected = { ...QUOTE, reference: id };
    const { structuredContent, content, isError } = answer?.result ?? {};
    const isRight =
      answer?.id === id &&
      !isError &&
      isSame(structuredContent, expected) &&
      isSame(JSON.parse(content?.[0]?.text ?? "null"), expected);
    if (!isRight)
      throw new Error(`Expected quote ${id}, but got ${JSON.stringify(answer)?.slice(0, 300)}`);
  },
};

/** Makes sure that a subject asks for the API key, and runs its middleware for each call. */
export async function checkGuards(driver: HttpDriver, era: Era): Promise<void> {
  for (const [what, headers] of [
    ["no token", ""],
    ["an unknown token", "authorization: Bearer unknown\r\n"],
  ] as const) {
    const status = await driver.statusWith(headers);
    if (status !== 401) throw new Error(`A call with ${what} got ${status}, and not 401.`);
  }
  async function timedRequests(id: number): Promise<number> {
    const answer = await driver.send(call(era, id, "count_timed", "{}"), "count_timed");
    return Number(answer?.result?.content?.[0]?.text);
  }
  const before = await timedRequests(2);
  ORDERS.check(await driver.send(ORDERS.message(era, 3)), 3);
  // The first count's own request has ended meanwhile, and so has the order's.
  const counted = (await timedRequests(4)) - before;
  if (counted !== 2) throw new Error(`Its middleware counted ${counted} of 2 requests.`);
}

/** Changes to an order's last item. Each is caught by only one of the two schemas. */
const FAULTS = {
  "a quantity above its bound": { quantity: 1001 },
  "a note that is a number": { note: 7 },
  "a result with an amount above its bound": { quantity: 1000, price: 1_000_000 },
};

/** Makes sure that a subject validates both the nested argument and the result. */
export async function checkValidation(driver: HttpDriver, era: Era): Promise<void> {
  let id = 10;
  for (const [what, change] of Object.entries(FAULTS)) {
    const items = ORDER.items.with(-1, Object.assign({}, ORDER.items.at(-1), change));
    const order = JSON.stringify({ reference: id, ...ORDER, items });
    if (!isRefusal(await driver.send(call(era, id++, "quote", order))))
      throw new Error(`It let through ${what}, so it does not validate.`);
  }
}
