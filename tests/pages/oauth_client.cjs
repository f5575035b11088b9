// Usage: node oauth_client.cjs URL. Prints where to sign in, and then answers each line of input, a list of calls to make at once.
const { createServer } = require("node:http");
const { once } = require("node:events");
const { createInterface } = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { UnauthorizedError } = require("@modelcontextprotocol/sdk/client/auth.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

function providerAt(redirectUrl) {
  const kept = {};
  return {
    redirectUrl,
    clientMetadata: { client_name: "TypeScript", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    invalidateCredentials: (which) => delete kept[which],
    redirectToAuthorization: (address) => console.log(JSON.stringify({ signInAt: address })),
  };
}

const unlessSignedOut = (error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
};

async function main(url) {
  const callback = createServer((_, response) => response.end("Signed in")).listen(0, "127.0.0.1");
  await once(callback, "listening");
  const authProvider = providerAt(`http://127.0.0.1:${callback.address().port}/callback`);
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const [client, first] = [new Client({ name: "test", version: "1" }), newTransport()];
  await client.connect(first).catch(unlessSignedOut);
  const [request] = await once(callback, "request");
  await first.finishAuth(new URL(request.url, authProvider.redirectUrl).searchParams.get("code"));
  await client.connect(newTransport());
  for await (const line of createInterface({ input: process.stdin })) {
    const ends = await Promise.allSettled(JSON.parse(line).map((call) => client.callTool(call)));
    console.log(JSON.stringify(ends.map(({ value, reason }) => value?.structuredContent ?? String(reason))));
  }
  process.exit();
}

main(process.argv[2]);
