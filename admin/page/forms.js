// Fields, forms and dialogs.
import { Declined, problemOf } from "./api.js";
import { box, fill, h, newId } from "./dom.js";
import { keepDraft, settleDraft } from "./drafts.js";
import { button, errorNote, toastError, whileBusy } from "./ui.js";

const TYPING_MS = 250;

/** @typedef {Parameters<typeof h>[1]} Attributes */

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** Calls `changed` once the typing pauses. @type {(label: string, placeholder: string, changed: () => unknown) => HTMLInputElement} */
export function searchBox(label, placeholder, changed) {
  let typing = 0;
  const wait = () => {
    clearTimeout(typing);
    typing = setTimeout(changed, TYPING_MS);
  };
  return input("search", { type: "search", "aria-label": label, placeholder, input: wait });
}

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

/** Saves each new state of a control, one at a time, and puts the last saved one back if that fails.
 * @template State
 * @param {HTMLElement} control
 * @param {{get: () => State, set: (state: State) => unknown}} state
 * @param {(wanted: State) => Promise<unknown>} save */
function saveChanges(control, { get, set }, save) {
  let [saved, shown] = [get(), get()];
  control.addEventListener("change", async () => {
    if (control.ariaDisabled) return set(shown);
    shown = get();
    await whileBusy(control, () => save(shown).then(() => (saved = shown)));
    set(saved);
  });
}

/** A switch that saves at once. Without `save` it cannot be moved.
 * @type {(label: string, on: boolean, save?: (on: boolean) => Promise<unknown>) => HTMLInputElement} */
export function toggle(label, on, save) {
  const element = h("input", { type: "checkbox", role: "switch", "aria-label": label, checked: on, disabled: !save });
  if (save) saveChanges(element, { get: () => element.checked, set: (state) => (element.checked = state) }, save);
  return element;
}

/** A menu that saves at once.
 * @type {(label: string, choices: Values, chosen: string, save: (value: string) => Promise<unknown>) => HTMLElement} */
export function savingSelect(label, choices, chosen, save) {
  const element = select("choice", choices, chosen, { "aria-label": label, class: "compact" });
  saveChanges(element, { get: () => element.value, set: (state) => (element.value = state) }, save);
  return element;
}

/**
 * @typedef {object} Submit
 * @property {string} label
 * @property {(values: Values) => unknown} run what it throws is shown in the form, which keeps what was typed
 * @property {string} [style]
 * @property {Child} [beside] more buttons
 * @property {string} [draft] a key under which the tab keeps what is typed, until it has been sent
 * @property {() => unknown} [after] runs once `run` has succeeded
 */

/** Shows it beside the field that it names, or else in `outcome`. Returns what takes it away again.
 * @type {(form: HTMLFormElement, outcome: HTMLElement, error: unknown) => () => void} */
function showRefusal(form, outcome, error) {
  const shown = Object.assign(errorNote(error), { id: newId() });
  const named = form.querySelector(`[name="${CSS.escape(problemOf(error).field ?? "?")}"]`);
  const place = named?.closest(".field, .setting");
  const control = /** @type {HTMLElement | null | undefined} */ (place?.querySelector("input, select, textarea"));
  (place ?? outcome).append(shown);
  place?.closest("details")?.setAttribute("open", "");
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-errormessage", shown.id);
  control?.focus();
  // A conflict has the form drawn again.
  if (!form.isConnected) toastError(error);
  return () => {
    shown.remove();
    for (const name of ["aria-invalid", "aria-errormessage"]) control?.removeAttribute(name);
  };
}

/** @type {(submit: Submit, ...fields: Child[]) => HTMLFormElement} */
export function form({ label, run, style = "primary", beside, draft, after }, ...fields) {
  const outcome = box("outcome");
  const submit = h("button", { class: `button ${style}` }, label);
  const element = h("form", { class: "stack" }, fields, outcome, box("row submit", submit, beside));
  let clearRefusal = () => {};
  const send = async () => {
    const values = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()]));
    clearRefusal();
    await run(values);
    if (draft) settleDraft(draft, values);
    await after?.();
  };
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(submit, send, (error) => (clearRefusal = showRefusal(element, outcome, error)));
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

/** A form in a dialog, which closes before `after` runs.
 * @type {(title: string, submit: Submit, ...fields: Child[]) => HTMLDialogElement} */
export const ask = (title, submit, ...fields) =>
  openDialog(title, (close) => {
    const after = () => {
      close();
      return submit.after?.();
    };
    return form({ ...submit, after, beside: button("Cancel", close) }, fields);
  });

/** Gives the dialog's values once the person agrees, and otherwise throws Declined.
 * @type {(title: string, submit: {label: string, style?: string}, ...content: Child[]) => Promise<Values>} */
export const confirm = (title, submit, ...content) =>
  new Promise((resolve, reject) => {
    ask(title, { ...submit, run: resolve }, content).addEventListener("close", () => reject(new Declined()));
  });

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
