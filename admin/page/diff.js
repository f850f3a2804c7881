// Changes to text, with added and removed lines in colour.
import { h } from "./dom.js";

/** A removed comment of SQL begins with three dashes too, but only a file's names come as a pair.
 * @type {(lines: string[], at: number) => boolean} */
const namesFileAt = (lines, at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");

/** @type {(lines: string[], at: number) => string | false} */
function kindOf(lines, at) {
  const line = lines[at];
  if (line.startsWith("diff --git ")) return "next-file";
  if (line.startsWith("@@ ") || namesFileAt(lines, at) || namesFileAt(lines, at - 1)) return "place";
  return line.startsWith("+") ? "added" : line.startsWith("-") && "removed";
}

/** @type {(text: string) => boolean} */
export const looksLikeDiff = (text) => /^@@ -\d+(,\d+)? \+\d+/m.test(text);

/** @type {(text: string) => HTMLElement} */
export const diff = (text) =>
  h(
    "pre",
    { class: "diff" },
    text.split("\n").map((line, at, lines) => h("span", { class: kindOf(lines, at) }, `${line}\n`)),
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
