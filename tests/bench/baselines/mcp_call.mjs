// mcp_call.mjs PACKAGES URL COUNT: what bench-mcp-call does, with the official SDK's client from that folder.
import { createRequire } from "node:module";

const [packages, url, count] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const client = new Client({ name: "baseline", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
for (let i = 0; i < Number(count); i++) {
  const began = performance.now();
  const result = await client.callTool({ name: "echo", arguments: { message: "hello" } });
  console.log((performance.now() - began) / 1000, result.content[0].text);
}
await client.close();
