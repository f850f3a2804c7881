// Draws the tree that the service makes of Markdown. Every text stays text, and nothing is fetched.
import { diff } from "./diff.js";
import { box, h, outsideLink } from "./dom.js";
import { listing, table } from "./ui.js";

/** @type {Record<string, keyof HTMLElementTagNameMap>} */
const TAGS = {
  block_quote: "blockquote",
  code: "code",
  emph: "em",
  heading: "h2",
  item: "li",
  paragraph: "p",
  strikethrough: "s",
  strong: "strong",
  thematic_break: "hr",
};

/** @type {(node: Markdown) => Markdown[]} */
const childrenOf = (node) => (typeof node === "string" ? [] : node.children);

/** @type {(node: Markdown) => string} */
const textOf = (node) => (typeof node === "string" ? node : node.children.map(textOf).join(""));

/** @type {(rows: Markdown[], right: boolean[]) => Child} */
function grid([top, ...rows], right) {
  // The space keeps `table` from reading a heading as a kind of column.
  const headings = childrenOf(top).map((cell, at) => `${right[at] ? ">" : ""} ${textOf(cell) || `Column ${at + 1}`}`);
  const cells = rows.map((row) => childrenOf(row).map(draw));
  return table(headings, cells, h("p", {}, childrenOf(top).map(textOf).join(" · ")));
}

/** @type {(node: Markdown) => Child} */
function draw(node) {
  if (typeof node === "string") return node;
  const { type, children, url = "", start, info, right = [] } = node;
  if (type === "code_block") return (info === "diff" ? diff : listing)(textOf(node).replace(/\n$/, ""));
  if (type === "table") return grid(children, right);
  const inside = children.map(draw);
  if (type === "link") return outsideLink(url, textOf(node).trim() ? inside : url);
  if (type === "list") return start === undefined ? h("ul", {}, inside) : h("ol", { start }, inside);
  if (type === "heading" && !textOf(node).trim()) return null;
  return Object.hasOwn(TAGS, type) ? h(TAGS[type], {}, inside) : inside;
}

/** @type {(tree: Markdown[] | undefined, typed: string) => HTMLElement} */
export const markdown = (tree, typed) => (tree ? box("prose", tree.map(draw)) : box("typed", typed));
