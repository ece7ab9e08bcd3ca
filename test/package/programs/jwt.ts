// Has `protect` verify a JWT, which needs jose. The program itself signs with Node's crypto.
import { generateKeyPairSync, sign } from "node:crypto";
import { Server } from "mcp-tenon";
import { protect } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";

const issuer = "https://issuer.example";
const { publicKey, privateKey } = generateKeyPairSync("ed25519");

function tokenFor(aud: string) {
  const claims = { iss: issuer, sub: "ada", aud, exp: Math.floor(Date.now() / 1000) + 600 };
  const signed = [{ alg: "EdDSA", typ: "at+jwt" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`;
}

async function main() {
  const server = new Server({ name: "bundled", version: "1" });
  server.tool("who", {}, (_, { principal }) => principal?.claims?.sub);
  const fetch = async () => Response.json({ keys: [publicKey.export({ format: "jwk" })] });
  const auth = protect({ issuer, jwksUri: `${issuer}/keys`, fetch });
  const { url, close } = await serveHttp(server, { port: 0, auth });
  const client = await connect({ url, headers: { Authorization: `Bearer ${tokenFor(url)}` } });
  const { content } = await client.callTool("who");
  await client.close();
  await close();
  console.log(JSON.stringify({ caller: content[0].text }));
}

void main();
