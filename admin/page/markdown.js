// The Markdown that posts use, as nodes. Markup stays text, and a picture becomes a link, so nothing is fetched.
import { diff } from "./diff.js";
import { box, code, h, outsideLink } from "./dom.js";
import { listing, table } from "./ui.js";

// Every repetition is bounded, so that no text can make matching slow.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,8})(?<code>[^`].{0,2000}?)\k<ticks>(?!`)/,
    /\*\*(?<strong>\S.{0,500}?)\*\*/,
    /~~(?<struck>\S.{0,500}?)~~/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:[^\n*]{0,500}?[^\s*])?)\k<mark>(?![\w*])/,
    /!?\[(?<label>[^[\]\n]{1,300})\]\((?<target>https?:\/\/[^\s()]{1,2000})\)/,
    /(?<url>https?:\/\/[^\s<>]{0,2000}[^\s<>.,;:!?)\]'"])/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);
const FENCE = /^ {0,3}(`{3,}|~{3,})([^`]*)$/;
const ITEM = /^( {0,12})(?:[-*+•]|(\d{1,9})[.)]) (.*)/;
const QUOTE = /^> ?/;
const HEADING = /^#{1,6} (.*)/;
const TABLE_RULE = /^\|[ :|-]{3,}$/;
const MAX_DEPTH = 6;

/** @param {Record<string, string | undefined>} found */
function inlineNode(found) {
  if (found.code) return code(found.code);
  if (found.strong) return h("strong", {}, inline(found.strong));
  if (found.struck) return h("s", {}, inline(found.struck));
  if (found.em) return h("em", {}, inline(found.em));
  const url = found.target ?? found.url;
  return url ? outsideLink(url, found.label ?? url) : found.escaped;
}

/** @type {(text: string) => Child[]} */
function inline(text) {
  /** @type {Child[]} */
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    nodes.push(text.slice(end, match.index), inlineNode(match.groups ?? {}));
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}

/** Removes and returns the first lines that pass. @type {(lines: string[], test: (line: string) => boolean) => string[]} */
function takeWhile(lines, test) {
  const stop = lines.findIndex((line) => !test(line));
  return lines.splice(0, stop < 0 ? lines.length : stop);
}

/** @param {string[]} lines */
function fenced(lines) {
  const [, fence, language] = FENCE.exec(lines.shift() ?? "") ?? [];
  const text = takeWhile(lines, (line) => !(line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()))).join("\n");
  lines.shift();
  return language.trim() === "diff" ? diff(text) : listing(text);
}

/** @type {(lines: string[], depth: number) => Child} */
function list(lines, depth) {
  const [, indent, start] = ITEM.exec(lines[0]) ?? [];
  const inner = `${indent}  `;
  const items = [];
  while (ITEM.test(lines[0] ?? "")) {
    const first = (lines.shift() ?? "").replace(ITEM, "$3");
    const rest = takeWhile(lines, (line) => line.startsWith(inner)).map((line) => line.slice(inner.length));
    items.push(h("li", {}, blocks([first, ...rest], depth + 1)));
  }
  return start ? h("ol", { start }, items) : h("ul", {}, items);
}

/** @param {string[]} lines */
function grid(lines) {
  const [top, , ...rows] = takeWhile(lines, (line) => line.startsWith("|")).map((line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/)
      .map((cell) => cell.trim()),
  );
  const cells = rows.map((row) => row.map(inline));
  // The space keeps `table` from reading a heading as a kind of column.
  const headings = top.map((cell) => ` ${cell.replace(/\*\*|`/g, "")}`);
  return table(headings, cells, top.join(" "));
}

/** @type {(lines: string[], depth: number) => Child} */
function block(lines, depth) {
  if (FENCE.test(lines[0])) return fenced(lines);
  if (depth < MAX_DEPTH && ITEM.test(lines[0])) return list(lines, depth);
  if (depth < MAX_DEPTH && QUOTE.test(lines[0])) {
    const quoted = takeWhile(lines, (line) => QUOTE.test(line)).map((line) => line.replace(QUOTE, ""));
    return h("blockquote", {}, blocks(quoted, depth + 1));
  }
  if (lines[0].startsWith("|") && TABLE_RULE.test(lines[1] ?? "")) return grid(lines);
  const first = lines.shift() ?? "";
  if (!first.trim()) return null;
  if (HEADING.test(first)) return h("p", {}, h("strong", {}, inline(first.replace(HEADING, "$1"))));
  const starts = [FENCE, ITEM, QUOTE, HEADING, /^\|/, /^\s*$/];
  const rest = takeWhile(lines, (line) => !starts.some((start) => start.test(line)));
  return h("p", {}, inline([first, ...rest].join("\n")));
}

/** @type {(lines: string[], depth: number) => Child[]} */
function blocks(lines, depth) {
  /** @type {Child[]} */
  const nodes = [];
  while (lines.length > 0) nodes.push(block(lines, depth));
  return nodes;
}

/** @type {(text: string) => HTMLElement} */
export const markdown = (text) => box("prose", blocks(text.split(/\r?\n/), 0));
