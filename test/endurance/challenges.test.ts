import { expect, test } from "vitest";
import { readChallenge } from "../../src/auth/challenge.js";
import { bearerChallenge } from "../../src/conformance/challenge.js";

test.each([
  ['Bearer scope="a", DPoP scope="b"', { scope: "a" }],
  ['Bearer error_description="say \\"scope=x\\""', { error_description: 'say "scope=x"' }],
  ['Bearer x-scope\t=\t"a"', { "x-scope": "a" }],
  ['Basic realm="a, bearer"', undefined],
])("the client and the checker both read %s as RFC 9110 does", (header, meant) => {
  for (const read of [readChallenge(header), bearerChallenge({ "www-authenticate": header })])
    expect(read && Object.fromEntries(read)).toEqual(meant);
});
