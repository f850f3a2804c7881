// node open_page.mjs CHROMIUM URL: keeps the page open, and answers each line "click SELECTOR" or "picture" with "done".
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, url] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
await page.goto(url);
for await (const line of createInterface({ input: process.stdin })) {
  const [command, selector] = line.split(" ");
  await (command === "click" ? page.click(selector) : page.screenshot({ fullPage: true }));
  console.log("done");
}
await browser.close();
