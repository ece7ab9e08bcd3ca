import { serveHttpGateway } from "../gateway/http.js";
import { assembleGateway } from "../gateway/assemble.js";
import { GATEWAY_FLAGS, validateGatewayFlags } from "../gateway/flags.js";
import { serveStdio } from "../../transports/stdio/server.js";
import { parseCommandLine, TARGET_HELP } from "../command-line.js";
import type { Subcommand } from "../subcommand.js";

const HELP = `Usage: tenon gateway [--port N] [OPTIONS] TARGET
       tenon gateway [--port N] [OPTIONS] --config FILE

Serves TARGET to clients of any revision: on stdio, or with --port over HTTP at /mcp.
--config without --server serves every server of the file, with names as SERVER__NAME.

${TARGET_HELP}, upstream

Upstreams:
  --shared                  give all callers one upstream, which may then ask no questions
  --max-upstreams N         how many processes may run (default 100)
  --idle SECONDS            end an upstream that is idle for this long (default 600, and
                            never on stdio)
  --search                  offer only find_tools and call_tool, in place of all the tools

Guards:
  --allow PATTERN           offer only these tools; * stands for any text (may be repeated)
  --pins FILE               withhold what has changed since it was first seen
  --approve NAME@DIGEST     accept one such change, as the log names it (may be repeated)
  --audit FILE              append a line for each tool call
  --rate-limit N[/SECONDS]  allow each principal N tool calls a minute, or in SECONDS
  --mask FIELD              hide this field's values in results (may be repeated)
  --out FILE                record a transcript of the callers' side

HTTP:
  --port N                  listen here, and print the URL; 0 takes any free port
  --host ADDRESS            default 127.0.0.1; any other needs --token, --issuer or --no-auth
  --token TOKEN             let in only this bearer token
  --issuer URL              let in the JWTs of this authorization server (needs jose)
  --resource URL            the gateway's URL as callers see it, if it is behind a proxy
  --scope SCOPE             require this scope (may be repeated)
  --no-auth                 let in everyone, on any address
  --allowed-host NAME       answer to this host name too (may be repeated)
  --allowed-origin ORIGIN   let pages of this origin call (may be repeated)
  --redis URL               share sessions with other gateways (needs redis)

Environment:
  TENON_GATEWAY_TOKEN       takes the place of --token, which other users can see with ps
  TENON_GATEWAY_SECRET      goes with --redis: 16 or more random characters, the same for all`;

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, GATEWAY_FLAGS);
  validateGatewayFlags(line);
  const gateway = await assembleGateway(line);
  if (line.values.port !== undefined) await serveHttpGateway(gateway, line);
  else
    await serveStdio(gateway.server, {
      onTraffic: gateway.recording?.onStdioTraffic(),
      onClose: gateway.close,
    });
  return 0;
}

export const gatewayCommand: Subcommand = { help: HELP, run };
