// Changes to text, with added and removed lines in colour.
import { h } from "./dom.js";

/** @param {string} line */
function kindOf(line) {
  if (/^(diff --git |@@ |\+\+\+ |--- )/.test(line)) return "place";
  return line.startsWith("+") ? "added" : line.startsWith("-") && "removed";
}

/** @type {(text: string) => boolean} */
export const looksLikeDiff = (text) => /^@@ -\d+(,\d+)? \+\d+/m.test(text);

/** @type {(text: string) => HTMLElement} */
export const diff = (text) =>
  h(
    "pre",
    { class: "diff" },
    text.split("\n").map((line) => h("span", { class: kindOf(line) }, `${line}\n`)),
  );

/** One replacement, with the lines that both ends share as its context.
 * @type {(before: string, after: string) => HTMLElement} */
export function replacement(before, after) {
  const [removed, added] = [before, after].map((text) => (text ? text.replace(/\n$/, "").split("\n") : []));
  const [above, below] = /** @type {string[][]} */ ([[], []]);
  while (removed.length > 0 && removed[0] === added[0]) {
    above.push(` ${removed.shift()}`);
    added.shift();
  }
  while (removed.length > 0 && removed.at(-1) === added.at(-1)) {
    below.unshift(` ${removed.pop()}`);
    added.pop();
  }
  const changed = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return diff([...above, ...changed, ...below].join("\n"));
}
