// The client that the official suite's authorization scenarios test.
import { clientCredentials, enterpriseLogin, userLogin, workloadIdentity } from "mcp-tenon/auth";
import { connect } from "mcp-tenon/node";

interface Context {
  client_id?: string;
  client_secret?: string;
  private_key_pem?: string;
  signing_algorithm?: string;
  issuer?: string;
  idp_issuer: string;
  idp_client_id: string;
  idp_id_token?: string;
  valid_jwt?: string;
}

function credentialsFor(scenario: string, context: Context) {
  const {
    client_id: clientId,
    client_secret: clientSecret,
    private_key_pem: pem,
    issuer,
  } = context;
  if (clientId && scenario.startsWith("auth/client-credentials")) {
    const privateKey = pem ? { pem, algorithm: context.signing_algorithm ?? "ES256" } : undefined;
    return clientCredentials({ clientId, clientSecret, privateKey, issuer });
  }
  if (context.valid_jwt) return workloadIdentity({ token: context.valid_jwt, clientId });
  if (clientId && context.idp_id_token) {
    const identityProvider = {
      issuer: context.idp_issuer,
      clientId: context.idp_client_id,
      idToken: context.idp_id_token,
    };
    return enterpriseLogin({ identityProvider, clientId, clientSecret, issuer });
  }
  return userLogin({
    clientId,
    clientSecret,
    issuer,
    // Another scenario fetches any document that it is shown, and so would leave loopback.
    clientMetadataUrl:
      scenario === "auth/basic-cimd"
        ? "https://conformance-test.local/client-metadata.json"
        : undefined,
    // The suite's issuer consents at once, and redirects to the client's own loopback port.
    open: async (page) => (await fetch(page)).text(),
  });
}

/** Logs in, and calls every tool. A refused login rejects. */
export async function runAuthScenario(url: string, scenario: string, context: Context) {
  const client = await connect({ url, auth: credentialsFor(scenario, context) });
  try {
    for (const { name } of await client.listTools()) await client.callTool(name, {});
  } finally {
    await client.close();
  }
}
