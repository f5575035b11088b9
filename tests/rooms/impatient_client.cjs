// Usage: node impatient_client.cjs URL ROOM. Gives up on a wait, sends a message, and prints what the next wait gets.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(url, roomName) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  const call = (tool, more, options) =>
    client.callTool({ name: `agent_communication_${tool}`, arguments: { roomName, ...more } }, undefined, options);
  const wait = { agentName: "bob", timeout: 20 };
  // The SDK reports the answer to a cancelled call as an error. By then the server has taken the cancellation.
  const answered = new Promise((resolve) => (client.onerror = resolve));
  await call("wait_for_messages", wait, { timeout: 1500 }).catch(() => {});
  await Promise.race([answered, new Promise((resolve) => setTimeout(resolve, 5000).unref())]);
  await call("send_message", { agentName: "ann", message: "After" });
  console.log(JSON.stringify((await call("wait_for_messages", wait)).structuredContent));
  await client.close();
}

main(...process.argv.slice(2));
