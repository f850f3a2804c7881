// Builds elements. Strings only ever become text nodes or attribute values, so they are never parsed as markup.

/** @type {(children: Child[]) => (Node | string)[]} */
const flatten = (children) =>
  children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    if (child === false || child === null || child === undefined) return [];
    return typeof child === "number" ? String(child) : child;
  });

/** @type {(parent: Element, ...children: Child[]) => void} */
export const fill = (parent, ...children) => parent.replaceChildren(...flatten(children));

/**
 * An attribute whose value is a function listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/** @type {(classes: string, ...children: Child[]) => HTMLDivElement} */
export const box = (classes, ...children) => h("div", { class: classes }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const muted = (...children) => h("span", { class: "muted" }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const paragraph = (...children) => h("p", {}, children);

/** @type {(text: string) => HTMLElement} */
export const code = (text) => h("code", {}, text);

/** Text that only a screen reader gives. @type {(text: string) => HTMLElement} */
export const unseen = (text) => h("span", { class: "unseen" }, text);

/** A link that leaves the page. Anything but a web address stays text.
 * @type {(url: string, label: Child, classes?: string) => HTMLElement} */
export const outsideLink = (url, label, classes) =>
  /^https?:\/\//i.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer", class: classes }, label)
    : h("span", {}, label);

let ids = 0;
export const newId = () => `id-${++ids}`;

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const ICONS = {
  agents: "M7 8h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3zM12 8V4h-2M9 13v2M15 13v2",
  attach: "M19 11l-7.5 7.5a4.5 4.5 0 0 1-6.4-6.4L13 4.3a3 3 0 0 1 4.3 4.3L9.5 16.3a1.5 1.5 0 0 1-2.1-2.1L14 7.5",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9 6l6 6-6 6",
  connections: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  cross: "M6 6l12 12M18 6L6 18",
  dash: "M7 12h10",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  history: `${CIRCLE}M12 7v5l3 2`,
  mcp: "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h1M8 16.5h1",
  menu: "M4 7h16M4 12h16M4 17h16",
  people:
    "M9 5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM3 20a6 5 0 0 1 12 0M16 5.5a3.5 3.5 0 0 1 0 6M18 15.5a5 5 0 0 1 3 4.5",
  playground: "M7 4.5v15l12-7.5z",
  repositories: "M5 19V6a2 2 0 0 1 2-2h12v13H7a2 2 0 0 0 0 4h12M9 8h6",
  rules: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  sandbox: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  schedules: "M6 5h12a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM4 10h16M8 3v4M16 3v4",
  settings: "M4 7h10M18 7h2M16 5v4M4 17h2M10 17h10M8 15v4",
  setup: `${CIRCLE}M8.5 12.5l2.5 2.5 4.5-5.5`,
  threads: "M6 5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H9l-5 4V7a2 2 0 0 1 2-2z",
  usage: "M6 20v-7M12 20V5M18 20V10",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const picture = document.createElementNS(namespace, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("class", `icon icon-${name}`);
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return picture;
}
