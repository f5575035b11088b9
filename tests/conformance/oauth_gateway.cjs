// A gateway whose OAuth is the TypeScript SDK's, in front of one or more MCP servers.
// Its argument is JSON, with the fields of `settings`. It prints its URLs, one for each server, and /control tells what it saw.

const { spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const { existsSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const { setTimeout: sleep } = require("node:timers/promises");
const express = require("express");
const sdk = (name) => require(`@modelcontextprotocol/sdk/server/auth/${name}.js`);
const { InvalidGrantError, InvalidTokenError, ServerError } = sdk("errors");
const { requireBearerAuth } = sdk("middleware/bearerAuth");
const { authenticateClient } = sdk("middleware/clientAuth");
const { getOAuthProtectedResourceMetadataUrl, mcpAuthMetadataRouter, mcpAuthRouter, createOAuthMetadata } = sdk("router");

const settings = {
  upstreams: [], // URLs, or commands that print one.
  ports: [], // The authorization server's, and then one for each upstream. By default, any that are free.
  tls: null, // The file with a certificate and its key.
  seconds: 3600, // How long an access token lasts, as is announced.
  calls: Infinity, // How many calls it lasts, as is not.
  waitEndsToken: false, // It expires once it has been used for a tool that waits.
  revokeAfter: Infinity, // The number of calls after which the grant is gone.
  pidFile: null, // One that was left behind by a kill makes it forget its clients, and the token "lasting".
  refreshes: true,
  outages: 0, // How many refreshes fail before one is looked at.
  refreshMs: 0,
  registers: true,
  consent: "give", // Or "deny".
  consentMs: 0,
  acceptsTokens: true,
  neededScope: "tools",
  echoes: false, // Every tool call fails, with all secrets so far in its message.
  metadata: {}, // Replaces fields of the authorization server's.
  ...JSON.parse(process.argv[2]),
};
const seen = { secrets: [], signIns: 0, renewals: 0, reuses: 0, refusals: 0, calls: 0, keyed: [], unkeyed: [] };
const clients = new Map([
  ["robot", { client_id: "robot", client_secret: "robot-s3cret/+", redirect_uris: [] }],
  ["by-hand", { client_id: "by-hand", redirect_uris: ["http://127.0.0.1/callback"] }],
]);
const codes = new Map();
// Only the newest tokens are good, and a refresh token that comes twice ends the grant.
let current = null;

function secret() {
  seen.secrets.push(randomBytes(120).toString("base64url"));
  return seen.secrets.at(-1);
}

function issue(scopes, resource, refreshes) {
  const expiresAt = Date.now() / 1000 + settings.seconds;
  current = { token: secret(), refresh: refreshes ? secret() : undefined, scopes, resource, expiresAt, calls: 0 };
  return { access_token: current.token, refresh_token: current.refresh, token_type: "Bearer", expires_in: settings.seconds };
}

function registerClient(client) {
  clients.set(client.client_id, { ...client, client_secret: secret(), token_endpoint_auth_method: "client_secret_post" });
  return clients.get(client.client_id);
}

const provider = {
  clientsStore: { getClient: (id) => clients.get(id), registerClient: settings.registers ? registerClient : undefined },
  async authorize(client, params, response) {
    seen.signIns += 1;
    await sleep(settings.consentMs);
    const denial = { error: "access_denied", error_description: "\u001b[2JNo." };
    const answer = settings.consent === "give" ? { code: secret() } : denial;
    codes.set(answer.code, params);
    response.redirect(`${params.redirectUri}?${new URLSearchParams({ ...answer, state: params.state })}`);
  },
  challengeForAuthorizationCode: async (client, code) => codes.get(code).codeChallenge,
  exchangeAuthorizationCode: async (client, code, verifier, redirect, resource) =>
    issue(codes.get(code).scopes, resource, settings.refreshes),
  async exchangeRefreshToken(client, token, scopes, resource) {
    if (settings.outages-- > 0) throw new ServerError("Not now");
    const old = current;
    current = null;
    if (old?.refresh !== token) {
      seen.reuses += old ? 1 : 0;
      throw new InvalidGrantError(`${token} is not good`);
    }
    seen.renewals += 1;
    const tokens = issue(old.scopes, resource, true);
    await sleep(settings.refreshMs);
    return tokens;
  },
  async verifyAccessToken(token) {
    if (token === "lasting" && clients.size) {
      const resource = new URL(`http://127.0.0.1:${settings.ports[1]}/mcp`);
      return { token, resource, scopes: ["tools"], expiresAt: Date.now() / 1000 + 60 };
    }
    if (seen.calls >= settings.revokeAfter) current = null;
    if (!settings.acceptsTokens || current?.token !== token || current.calls++ >= settings.calls) {
      throw new InvalidTokenError("Unknown token");
    }
    return current;
  },
};

function forwardingTo(upstream) {
  return (request, response) => {
    seen.calls += 1;
    if (settings.waitEndsToken && /"name": ?"\w*wait/.test(request.body)) request.auth.expiresAt = 0;
    if (settings.echoes && request.body?.includes('"tools/call"')) {
      const error = { code: -32603, message: `${request.headers.authorization} of ${seen.secrets.join(" ")}` };
      return response.json({ jsonrpc: "2.0", id: JSON.parse(request.body).id, error });
    }
    const { host, authorization, ...given } = request.headers;
    const onward = http.request(upstream, { method: request.method, headers: given, agent: false }, (reply) => {
      const { connection, ...headers } = reply.headers;
      reply.pipe(response.writeHead(reply.statusCode, headers));
    });
    onward.on("error", () => response.destroy());
    onward.end(request.body);
  };
}

async function listening(name, port = 0) {
  const app = express();
  app.get("/control", (request, response) => response.json(seen));
  app.use((request, response, next) => {
    const list = seen[request.headers["x-gateway-key"] ? "keyed" : "unkeyed"];
    if (!list.includes(name)) list.push(name);
    response.on("finish", () => (seen.refusals += response.statusCode === 401 && request.headers.authorization ? 1 : 0));
    next();
  });
  const pem = settings.tls && readFileSync(settings.tls);
  const server = pem ? https.createServer({ key: pem, cert: pem }, app) : http.createServer(app);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { app, url: `${pem ? "https" : "http"}://127.0.0.1:${server.address().port}` };
}

async function urlOf(upstream) {
  if (!Array.isArray(upstream)) return upstream;
  const [line] = await once(spawn(upstream[0], upstream.slice(1)).stdout, "data");
  return String(line).trim();
}

async function main() {
  if (settings.pidFile) {
    if (existsSync(settings.pidFile)) clients.clear();
    writeFileSync(settings.pidFile, String(process.pid));
    process.on("SIGTERM", () => process.exit(rmSync(settings.pidFile)));
  }
  const upstreams = await Promise.all(settings.upstreams.map(urlOf));
  const issuer = await listening("issuer", settings.ports[0]);
  const fronts = await Promise.all(upstreams.map((each, n) => listening("server", settings.ports[n + 1])));
  const resourceServerUrl = new URL(`${fronts[0].url}/mcp`);
  const unlimited = { rateLimit: false };
  const options = { provider, issuerUrl: new URL(issuer.url), resourceServerUrl, scopesSupported: ["tools"] };
  const oauthMetadata = createOAuthMetadata(options);

  // The SDK's router leaves this grant to its user.
  const byCredentials = (request, response, next) => next(request.body.grant_type === "client_credentials" ? null : "route");
  issuer.app.post("/token", express.urlencoded(), byCredentials, authenticateClient(provider), (request, response) => {
    seen.renewals += current ? 1 : 0;
    response.json(issue(request.body.scope.split(" "), new URL(request.body.resource), false));
  });
  issuer.app.get("/.well-known/oauth-authorization-server", (request, response) => response.json({ ...oauthMetadata, ...settings.metadata }));
  issuer.app.use(mcpAuthRouter({ ...options, tokenOptions: unlimited }));

  const guard = requireBearerAuth({
    verifier: provider,
    requiredScopes: [settings.neededScope],
    expectedResource: resourceServerUrl,
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resourceServerUrl),
  });
  fronts.forEach(({ app }, n) => {
    app.use(mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl, scopesSupported: ["tools"] }));
    app.all("/mcp", guard, express.raw({ type: () => true, limit: "64mb" }), forwardingTo(upstreams[n]));
  });
  console.log(JSON.stringify({ issuer: issuer.url, urls: fronts.map(({ url }) => `${url}/mcp`) }));
}

main();
