import { clientCredentials, userLogin } from "mcp-tenon/auth";
import { expect, it } from "vitest";

it.each([
  [{ clientSecret: "s" }, /needs a clientId/],
  [{ clientId: "" }, /clientId is empty/],
  [{ clientMetadataUrl: "https://app.example" }, /with a path/],
  [{ redirectUri: "https://app.example/back" }, /must be like/],
  [{ redirectUri: "http://app.example/back", authorize: String }, /HTTPS or on loopback/],
  [{ issuer: "sso.example" }, /whole URL/],
  [{ scopes: ["a b"] }, /without spaces/],
  [{ scope: ["a"] }, /Did you mean "scopes"/],
  [{ store: "logins.json" }, /store must be an object/],
  [{ trustedOrigins: ["sso:8080"] }, /looks like/],
])("userLogin(%j) is refused at once", (options, message) => {
  expect(() => userLogin(options as never)).toThrow(message);
});

it.each([
  [{ clientSecret: undefined }, /clientSecret or a privateKey/],
  [{ clientSecret: "s", issuerUrl: "https://sso.example" }, /no option "issuerUrl"/],
  [{ clientSecret: Buffer.from("s") }, /clientSecret must be a string/],
  [{ privateKey: "a key" }, /privateKey must be an object/],
  [{ privateKey: { pem: Buffer.from("k"), algorithm: "ES256" } }, /pem must be a string/],
  [{ privateKey: { pem: "k" } }, /needs a pem and an algorithm/],
])("clientCredentials with %j is refused at once", (options, message) => {
  expect(() => clientCredentials({ clientId: "job", ...options } as never)).toThrow(message);
});
