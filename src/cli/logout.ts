import { userLogin } from "../auth/client/user-login.js";
import { AuthError } from "../auth/errors.js";
import { displayUrl, readUrl } from "../transports/http/client/target.js";
import { resolveEndpoint, sharedOptions } from "./credentials.js";
import { parseCommandLine } from "./target.js";
import { print } from "./terminal.js";

export const help = `Usage: tenon logout --url URL
       tenon logout --config FILE --server NAME

Deletes a server's login from this machine, and asks its issuer to revoke the tokens, if the
issuer offers that. Exits with 1 if they were deleted but that request failed.`;

export async function run(args: string[]): Promise<number> {
  const url = readUrl((await resolveEndpoint(parseCommandLine(args, {}))).url);
  try {
    const ended = await userLogin(sharedOptions()).logout(url);
    print(
      ended ? `Logged out of ${displayUrl(url)}.` : `There is no login for ${displayUrl(url)}.`,
    );
    return 0;
  } catch (error) {
    if (!(error instanceof AuthError)) throw error;
    print(`The login for ${displayUrl(url)} is deleted, but its tokens may still be valid.`);
    process.stderr.write(`tenon: ${error.message}\n`);
    return 1;
  }
}
