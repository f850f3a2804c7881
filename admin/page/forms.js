// Fields, forms and dialogs.
import { box, fill, h, newId } from "./dom.js";
import { keepDraft, settleDraft } from "./drafts.js";
import { button, errorNote, toast, toastError, whileBusy } from "./ui.js";

/** @typedef {Parameters<typeof h>[1]} Attributes */

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @type {(name: string, value: string, attributes?: Attributes) => HTMLTextAreaElement} */
export const textarea = (name, value, attributes) => h("textarea", { name, rows: 4, ...attributes }, value);

/** `choices` maps values to labels.
 * @type {(name: string, choices: Values, chosen?: string, attributes?: Attributes) => HTMLSelectElement} */
export const select = (name, choices, chosen, attributes) =>
  h(
    "select",
    { name, ...attributes },
    Object.entries(choices).map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/** @type {(names: string[]) => Values} */
export const asChoices = (names) => Object.fromEntries(names.map((name) => [name, name]));

/** @type {(label: string, control: HTMLElement, hint?: Child, beside?: Child) => HTMLElement} */
export function field(label, control, hint, beside) {
  control.id = newId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return box(
    "field",
    h("label", { for: control.id }, label),
    box("control", control, beside),
    hint && h("div", { class: "hint", id: `${control.id}-hint` }, hint),
  );
}

/** @type {(name: string, label: Child, attributes?: Attributes) => HTMLElement} */
export const checkbox = (name, label, attributes) =>
  h("label", { class: "checkbox" }, h("input", { type: "checkbox", name, ...attributes }), h("span", {}, label));

/** A switch that saves at once, and goes back if that fails. Without `save` it cannot be moved.
 * @type {(label: string, on: boolean, save?: (on: boolean) => Promise<unknown>) => HTMLInputElement} */
export function toggle(label, on, save) {
  const element = h("input", { type: "checkbox", role: "switch", "aria-label": label, checked: on, disabled: !save });
  element.addEventListener("change", async () => {
    const wanted = element.checked;
    try {
      await save?.(wanted);
      toast("Saved");
    } catch (error) {
      element.checked = !wanted;
      toastError(error);
    }
  });
  return element;
}

/** A menu that saves at once, and goes back if that fails.
 * @type {(label: string, choices: Values, chosen: string, save: (value: string) => Promise<unknown>) => HTMLElement} */
export function savingSelect(label, choices, chosen, save) {
  const element = select("choice", choices, chosen, { "aria-label": label, class: "compact" });
  element.addEventListener("change", async () => {
    try {
      await save(element.value);
      chosen = element.value;
      toast("Saved");
    } catch (error) {
      element.value = chosen;
      toastError(error);
    }
  });
  return element;
}

/**
 * @typedef {object} Submit
 * @property {string} label
 * @property {(values: Values) => unknown} run what it throws is shown in the form, which keeps what was typed
 * @property {string} [style]
 * @property {Child} [beside] more buttons
 * @property {string} [draft] a key under which the tab keeps what is typed, until it has been sent
 */

/** @type {(submit: Submit, ...fields: Child[]) => HTMLFormElement} */
export function form({ label, run, style = "primary", beside, draft }, ...fields) {
  const outcome = box("outcome");
  const submit = h("button", { class: `button ${style}` }, label);
  const element = h("form", { class: "stack" }, fields, outcome, box("row submit", submit, beside));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()]));
    fill(outcome);
    const send = async () => {
      await run(values);
      if (draft) settleDraft(draft, values);
    };
    whileBusy(submit, send, (error) => fill(outcome, errorNote(error)));
  });
  if (draft) keepDraft(element, draft);
  return element;
}

/** @type {(title: string, content: (close: () => void) => Child) => HTMLDialogElement} */
function openDialog(title, content) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id });
  dialog.addEventListener("close", () => dialog.remove());
  const close = () => dialog.close();
  fill(dialog, box("stack", h("h2", { id, tabindex: -1 }, title), content(close)));
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.focus();
  addEventListener("hashchange", close, { once: true });
  return dialog;
}

/** @type {(title: string, ...content: Child[]) => void} */
export function tell(title, ...content) {
  openDialog(title, (close) => [content, box("row submit", button("Close", close))]);
}

/** A form in a dialog. `after` runs once it has succeeded and closed.
 * @type {(title: string, submit: Submit & {after?: () => unknown}, ...fields: Child[]) => void} */
export function ask(title, submit, ...fields) {
  openDialog(title, (close) => {
    /** @param {Values} values */
    const run = async (values) => {
      await submit.run(values);
      close();
      await submit.after?.();
    };
    return form({ ...submit, run, beside: button("Cancel", close) }, fields);
  });
}

/** Calls `chosen` with the files that the person picks. @type {(chosen: (files: File[]) => unknown, attributes: Attributes) => HTMLInputElement} */
export function filePicker(chosen, attributes) {
  const picker = h("input", { type: "file", hidden: true, ...attributes });
  picker.addEventListener("change", () => {
    const files = [...(picker.files ?? [])];
    picker.value = "";
    if (files.length > 0) whileBusy(picker, () => chosen(files));
  });
  return picker;
}
