import { connect } from "mcp-tenon/node";
import { expect, test } from "vitest";

test.each(["https://10.0.0.1/x", "https://localhost/x", "https://other.example/mcp"])(
  "a server cannot redirect a request to another host: %s",
  async (location) => {
    const asked = new Set();
    const fetch = async (url) => {
      asked.add(String(url));
      return new Response(null, { status: 307, headers: { location } });
    };
    const url = "https://notes.example/mcp";
    await expect(connect({ url, fetch })).rejects.toThrow(`a redirect to ${location}`);
    expect([...asked]).toEqual([url]);
  },
);
