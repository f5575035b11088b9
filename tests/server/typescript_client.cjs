// Usage: node typescript_client.cjs URL CALLS. Prints the result of each call, once the SDK has checked it.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(url, calls) {
  const client = new Client({ name: "test", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(String(error));
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  // The SDK checks results only against schemas that it has listed.
  await client.listTools();
  const results = [];
  for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
  console.log(JSON.stringify({ results, errors }));
  await client.close();
}

main(...process.argv.slice(2));
