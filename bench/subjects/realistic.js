// What the realistic rows add to a server: API keys, a middleware, and a tool that prices an order.
import { readFileSync } from "node:fs";

export const API_KEY = "key-of-the-benchmark-0123456789abcdef";
const callers = new Map([[API_KEY, { id: "ann", scopes: [] }]]);

/** Resolves with the owner of an API key, if it has one. */
export const findCaller = async (key) => callers.get(key);

/** The token in an `Authorization` header, for a library that does not read the header itself. */
export const bearerToken = (header) =>
  header?.startsWith("Bearer ") ? header.slice(7) : undefined;

const timing = { requests: 0, ms: 0 };

/** The middleware. It counts requests, and the time that they take. */
export async function timed(next) {
  const began = performance.now();
  const result = await next();
  timing.ms += performance.now() - began;
  timing.requests++;
  return result;
}

const WAREHOUSES = ["Rotterdam", "Leipzig", "Zaragoza"];

export async function quote({ reference, currency, customer, items }) {
  const lines = items.map(({ sku, quantity, price, shipping }) => ({
    sku,
    description: `${quantity} of ${sku} for ${customer.name}, to be sent to ${customer.address.street} in ${customer.address.city}, with tracking and a proof of delivery`,
    amount: quantity * price,
    offers: WAREHOUSES.map((warehouse, index) => ({
      warehouse,
      shipping,
      days: 2 + index,
      fee: 490 + quantity * index,
      inStock: quantity > index,
    })),
  }));
  return { reference, currency, total: lines.reduce((sum, line) => sum + line.amount, 0), lines };
}

const schema = (name) => JSON.parse(readFileSync(new URL(`${name}.schema.json`, import.meta.url)));

export const TOOLS = [
  // The driver calls this one to see that the middleware runs.
  {
    name: "count_timed",
    inputSchema: { type: "object", properties: {}, required: [] },
    run: async () => String(timing.requests),
  },
  { name: "quote", inputSchema: schema("order"), outputSchema: schema("quote"), run: quote },
];
