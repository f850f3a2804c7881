// What was typed into a form and not yet saved. The tab keeps it, across links, reloads and sign-ins.
import { box, paragraph } from "./dom.js";
import { listing, note } from "./ui.js";

const PREFIX = "thimble.draft.";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Control */
/** By each changed field's name: its text, and the text that this replaces.
 * @typedef {Record<string, {typed: string, was: string}>} Draft */

/** Secrets are never kept. @type {(form: HTMLFormElement) => Control[]} */
const controlsOf = (form) =>
  /** @type {Control[]} */ ([...form.querySelectorAll("input, textarea")]).filter(
    ({ name, type }) => name && ["text", "textarea", "number", "url"].includes(type),
  );

/** @type {(key: string, draft: Draft) => void} */
function store(key, draft) {
  if (Object.keys(draft).length > 0) sessionStorage.setItem(PREFIX + key, JSON.stringify(draft));
  else sessionStorage.removeItem(PREFIX + key);
}

/** @type {(key: string) => Draft} */
const load = (key) => JSON.parse(sessionStorage.getItem(PREFIX + key) ?? "{}");

/** @type {(form: HTMLFormElement, key: string) => void} */
function saveDraft(form, key) {
  const changed = controlsOf(form).filter(({ value, defaultValue }) => value !== defaultValue);
  const was = load(key);
  /** @param {Control} control */
  const entry = ({ name, value, defaultValue }) => [name, { typed: value, was: was[name]?.was ?? defaultValue }];
  store(key, Object.fromEntries(changed.map(entry)));
}

/** Forgets the fields that still hold what was sent. @type {(key: string, sent: Values) => void} */
export function settleDraft(key, sent) {
  store(key, Object.fromEntries(Object.entries(load(key)).filter(([name, { typed }]) => typed.trim() !== sent[name])));
}

/** For a form that can no longer be drawn. @type {(key: string) => Child} */
export const showDraft = (key) =>
  Object.entries(load(key)).map(([name, { typed }]) => [paragraph(`You had typed, as its ${name}:`), listing(typed)]);

export function forgetDrafts() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

/** @param {string} saved */
const overtaken = (saved) =>
  note(
    "warn",
    box(
      "stack",
      paragraph("This was changed while you typed. Saving your text replaces:"),
      listing(saved || "nothing"),
    ),
  );

/** Puts the draft back into the form, and keeps it from now on. @type {(form: HTMLFormElement, key: string) => void} */
export function keepDraft(form, key) {
  const draft = load(key);
  for (const control of controlsOf(form)) {
    const { typed, was } = draft[control.name] ?? {};
    if (typed === undefined || typed.trim() === control.defaultValue) continue;
    control.value = typed;
    control.dispatchEvent(new Event("change"));
    if (was !== control.defaultValue) control.closest(".field, .setting")?.append(overtaken(control.defaultValue));
  }
  saveDraft(form, key);
  form.addEventListener("input", () => saveDraft(form, key));
}
