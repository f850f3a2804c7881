// node shot.mjs CHROMIUM URL FILE: one full-page screenshot, as a script that an agent runs would take it.
import { chromium } from "playwright-core";

const [executablePath, url, path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
await page.goto(url);
await page.screenshot({ path, fullPage: true });
await browser.close();
