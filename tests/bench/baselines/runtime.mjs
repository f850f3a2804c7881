// Runs each line of input through sandbox-runtime, and prints the seconds that it took.
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
});
for await (const command of createInterface({ input: process.stdin })) {
  const began = performance.now();
  const child = spawn(await SandboxManager.wrapWithSandbox(command), { shell: true, stdio: ["ignore", 2, 2] });
  const [status] = await once(child, "exit");
  if (status !== 0) process.exit(1);
  console.log((performance.now() - began) / 1000);
}
await SandboxManager.reset();
