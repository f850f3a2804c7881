// The parts that every page is made of.
import { Declined, problemOf } from "./api.js";
import { box, code, fill, h, icon, paragraph, unseen } from "./dom.js";
import { sentence } from "./format.js";

const TOAST_MS = 4000;
const TOAST_WITH_BUTTON_MS = 30_000;

/** @type {(title: string, lead: Child, ...actions: Child[]) => HTMLElement} */
export const pageHeading = (title, lead, ...actions) =>
  box("heading", box("grow", h("h1", { tabindex: -1 }, title), box("muted", lead)), box("row", actions));

/** @type {(top: {title: string, lead?: Child, actions?: Child}, ...content: Child[]) => HTMLElement} */
export const card = ({ title, lead, actions }, ...content) =>
  h(
    "section",
    { class: "card stack" },
    box("heading", box("grow", h("h2", {}, title), lead && box("muted", lead)), box("row", actions)),
    content,
  );

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @type {(tone: Tone, ...content: Child[]) => HTMLElement} */
export const note = (tone, ...content) => box(`note ${tone}`, content);

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export const empty = (title, ...content) => box("empty", h("strong", {}, title), content);

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export const disclosure = (title, ...content) =>
  h("details", { class: "more" }, h("summary", {}, icon("chevron"), title), box("stack", content));

/** @type {(href: string, label: string, style?: string) => HTMLElement} */
export const linkButton = (href, label, style = "") => h("a", { href, class: `button ${style}` }, label);

/** @type {(repo: string) => HTMLElement} */
export const repositoryLink = (repo) => h("a", { href: `#/repositories/${repo}` }, repo);

/** @type {(...content: Child[]) => HTMLElement} */
export const listing = (...content) => h("pre", {}, content);

/** Thimble's own messages put commands between backticks. @type {(text: string) => Child} */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part) : part));

/** @type {(problem: Problem, tone?: Tone) => HTMLElement} */
export function problemNote({ code: name, reason, next }, tone = "bad") {
  return note(tone, paragraph(h("strong", {}, sentence(reason)), " ", code(name)), next && paragraph(withCode(next)));
}

/** @param {unknown} error */
export function errorNote(error) {
  return h("div", { role: "alert" }, problemNote(problemOf(error)));
}

/** The round mark before a step. @type {(state: string, waiting?: Child) => HTMLElement} */
export function mark(state, waiting) {
  /** @type {Record<string, Child>} */
  const inside = { passed: icon("check"), failed: icon("cross"), skipped: icon("dash"), waiting };
  return h("span", { class: `mark ${state}`, role: "img", "aria-label": state }, inside[state]);
}

/** @type {(text: string, action?: Child) => void} */
export function toast(text, action) {
  const shown = box("toast", icon("check"), text, action);
  document.getElementById("toasts")?.replaceChildren(shown);
  setTimeout(() => shown.remove(), action ? TOAST_WITH_BUTTON_MS : TOAST_MS);
}

export const dismissToast = () => document.getElementById("toasts")?.replaceChildren();

/** Stays until it is dismissed. @param {unknown} error */
export function toastError(error) {
  const dismiss = button("Dismiss", () => shown.remove());
  const shown = box("toast failure", errorNote(error), dismiss);
  document.getElementById("toasts")?.replaceChildren(shown);
}

/**
 * Runs a control's work once at a time. The control is not disabled meanwhile, as that would drop the focus.
 * @type {(control: Element, work: () => unknown, failed?: (error: unknown) => void) => Promise<void>}
 */
export async function whileBusy(control, work, failed = toastError) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Declined)) failed(error);
  } finally {
    control.ariaDisabled = null;
  }
}

/** @type {(label: Child, work: () => unknown, style?: string) => HTMLButtonElement} */
export function button(label, work, style = "") {
  const element = h("button", { type: "button", class: `button ${style}` }, label);
  element.addEventListener("click", () => whileBusy(element, work));
  return element;
}

/** A button in a table's row, which tells a screen reader what it acts on.
 * @type {(label: string, subject: string, work: () => unknown) => HTMLElement} */
export const rowButton = (label, subject, work) => button([label, unseen(` ${subject}`)], work, "quiet");

/** @param {string} text */
export function copyable(text) {
  const shown = code(text);
  const copy = async () => {
    getSelection()?.selectAllChildren(shown);
    // Browsers offer no clipboard to a page on plain HTTP, but for localhost.
    await navigator.clipboard?.writeText(text);
    toast(navigator.clipboard ? "Copied" : "Selected, ready to copy");
  };
  return box("copyable", shown, button("Copy", copy, "quiet"));
}

/**
 * A heading that begins with ">" is a column of numbers, and an empty one is a column of buttons.
 * @type {(headings: string[], rows: Child[][], whenEmpty?: Child) => Child}
 */
export function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return whenEmpty;
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  const classes = headings.map((heading) => (!heading ? "buttons" : heading.startsWith(">") && "number"));
  const top = labels.map((label, at) => h("th", { scope: "col", class: classes[at] }, label || unseen("Actions")));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h("td", { class: classes[at], "data-label": labels[at] }, box("cell", cell))),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, top)), h("tbody", {}, body));
}

/** @type {(element: Element) => string} */
const identity = (element) =>
  element.tagName + (element.ariaLabel ?? element.getAttribute("name") ?? element.textContent);

/** Replaces the content, and moves the focus to the same control in the new content.
 * @type {(parent: HTMLElement, ...content: Child[]) => void} */
export function redraw(parent, ...content) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  fill(parent, content);
  if (!focused) return;
  const controls = [...parent.querySelectorAll("a, button, input, select, summary, textarea, h1")];
  const heir = controls.find((control) => identity(control) === identity(focused));
  parent.tabIndex = -1;
  (heir instanceof HTMLElement ? heir : parent).focus({ preventScroll: true });
}

/**
 * A part of a page that loads by itself: a placeholder, then what `draw` returns or why it failed.
 * @param {(reload: Reload) => Promise<Child>} draw
 */
export function region(draw) {
  const element = box("stack region", box("loading", unseen("Loading")));
  let latest = 0;
  const reload = async () => {
    const mine = ++latest;
    const content = await draw(reload).catch((error) => [errorNote(error), box("row", button("Try again", reload))]);
    if (mine === latest) redraw(element, content);
  };
  reload();
  return Object.assign(element, { reload });
}

/**
 * A table that grows by a page at a time.
 * @template Row
 * @param {number} pageSize
 * @param {(last?: Row) => Promise<Row[]>} load
 * @param {(rows: Row[]) => Child} draw
 */
export async function paged(pageSize, load, draw) {
  const element = box("stack");
  /** @type {Row[]} */
  const rows = [];
  const more = async () => {
    const page = await load(rows.at(-1));
    rows.push(...page);
    redraw(element, draw(rows), page.length === pageSize && box("row centre", button("Show older", more)));
  };
  await more();
  return element;
}
