// How a connection is edited: the form says what it would replace, and a change can be undone. A saved key never comes
// back from the server.
import { call, problemOf } from "./api.js";
import { box, code, fill, h, paragraph } from "./dom.js";
import { ask, field, form, input, textarea } from "./forms.js";
import { button, disclosure, note, region, rowButton, toast } from "./ui.js";

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {string} label
 * @property {Child} [hint]
 * @property {string} [example]
 * @property {boolean} [optional]
 * @property {boolean} [long] it has several lines
 * @property {string[]} [goesWith] what is removed together with it
 */
/** @typedef {Record<string, Connection>} Known */
/** @typedef {Record<string, string | null>} Changes */
/** `known` is what the fields show, and `stored` what the service held when it was last asked.
 * @typedef {{known: Known, stored: {version: number, known: Known}, changed: Reload}} Context */

/** @returns {Promise<Context["stored"]>} */
async function readAll() {
  const { version, connections } = await call("connection.get");
  return { version, known: Object.fromEntries(connections.map((row) => [row.name, row])) };
}

/** @type {(draw: (context: Context) => Child | Promise<Child>) => (saved: () => unknown) => HTMLElement} */
export const connectionRegion = (draw) => (saved) =>
  region(async (reload) => {
    const stored = await readAll();
    const changed = async () => {
      saved();
      await reload();
    };
    return draw({ known: stored.known, stored, changed });
  });

/** After a conflict `stored` is read again, so that a second try is made from what is there now.
 * @type {(context: Context, values: Changes, options?: object) => Promise<void>} */
async function save({ stored, changed }, values, options) {
  const change = { values, base_version: stored.version, ...options };
  const { version } = await call("connection.set", change).catch(async (error) => {
    if (problemOf(error).code === "conflict") Object.assign(stored, await readAll());
    throw error;
  });
  const undo = async () => {
    await call("connection.undo", { version });
    toast("Undone");
    // The person may be on another page or step by now.
    dispatchEvent(new Event("hashchange"));
  };
  toast("Saved", button("Undo", undo, "quiet"));
  await changed();
}

/** @type {(label: string) => string} */
const inSentence = (label) => label.replace(/^(?!App|Git|Google|Slack)[A-Z](?=[a-z])/, (first) => first.toLowerCase());

/** @type {(context: Context, variable: Variable) => HTMLElement} */
function removeButton(context, { name, label, goesWith = [] }) {
  const run = () => save(context, Object.fromEntries([name, ...goesWith].map((each) => [each, null])));
  return rowButton("Remove", label, () =>
    ask(
      `Remove the ${inSentence(label)}?`,
      { label: "Remove", style: "danger", run },
      paragraph("What depends on it stops working. It stays valid until you revoke it where it was made."),
    ),
  );
}

/** @type {(name: string) => Child} */
const setOutside = (name) => ["Set by ", code(name), " in the environment."];

/** @type {(context: Context, variable: Variable) => HTMLElement} */
function variableField(context, variable) {
  const { name, label, hint, example, optional, long } = variable;
  const { value, secret, source } = context.known[name];
  if (source === "environment") return field(label, input(name, { value, disabled: true }), setOutside(name));
  if (!secret) return field(label, input(name, { value, placeholder: example, required: !optional }), hint);
  const attributes = { placeholder: value ?? example, required: !optional && !value, spellcheck: "false" };
  const control = long
    ? textarea(name, "", attributes)
    : input(name, { ...attributes, type: "password", autocomplete: "new-password" });
  const remove = value && removeButton(context, variable);
  return field(label, control, value ? "Saved. Type a new one to replace it." : hint, remove);
}

/** A credential that is there, though the form has no field for it. @type {(context: Context, variable: Variable) => Child} */
export function storedCredential(context, variable) {
  const { value, source } = context.stored.known[variable.name];
  const action = source === "saved" ? removeButton(context, variable) : box("hint", setOutside(variable.name));
  return value && box("row", h("span", {}, `Stored ${inSentence(variable.label)}: `, code(value)), action);
}

/** @type {(context: Context, variables: Variable[], title?: string) => Child} */
function rareFields(context, variables, title = "Use another address") {
  const fields = variables.map((variable) => variableField(context, { ...variable, optional: true }));
  // Where a key is about to be sent must be in plain view.
  const open = variables.some(({ name }) => context.known[name].value);
  return fields.length > 0 && Object.assign(disclosure(title, box("columns", fields)), { open });
}

/** Only what was edited; an empty key means "keep it".
 * @type {(context: Context, typed: Values, implied: Changes) => Changes} */
function changesOf({ known }, typed, implied) {
  const free = Object.entries(implied).filter(([name]) => known[name].source !== "environment");
  const edited = Object.entries(typed).filter(
    ([name, value]) => known[name] && value !== (known[name].secret ? "" : (known[name].value ?? "")),
  );
  return Object.fromEntries([...free, ...edited]);
}

/** @type {(context: Context, changes: Changes, labels: Values) => HTMLElement[]} */
const losses = ({ stored }, changes, labels) =>
  Object.entries(changes).flatMap(([name, value]) => {
    const { value: old, secret } = stored.known[name];
    if (!old || old === value || !labels[name]) return [];
    const fate = !value ? "is removed" : secret ? "is replaced" : ["becomes ", code(value)];
    return h("li", {}, `The ${inSentence(labels[name])} `, code(old), " ", fate, ".");
  });

/**
 * @typedef {object} Layout
 * @property {Variable[]} main
 * @property {Variable[]} rare
 * @property {string} [rareTitle]
 * @property {Changes} [implied] what choosing this form sets, besides its fields
 * @property {Values} [labels] of stored values, by name, where a field's own would not do
 * @property {string} [lead] the sentence before the list of what is replaced
 * @property {object} [options] more arguments for `connection.set`
 * @property {import("./forms.js").Submit & {fields: () => Child}} [instead] of saving
 */

/** @type {(context: Context, layout: Layout) => HTMLElement} */
export function connectionForm(context, { main, rare, rareTitle, implied = {}, labels, lead, options, instead }) {
  const named = { ...Object.fromEntries([...main, ...rare].map(({ name, label }) => [name, label])), ...labels };
  const preview = h("div", { class: "outcome", "aria-live": "polite" });
  const showLosses = () => {
    const typed = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()]));
    const lost = losses(context, changesOf(context, typed, implied), named);
    fill(preview, lost.length > 0 && note("warn", paragraph(lead ?? "When you save:"), h("ul", {}, lost)));
  };
  /** @param {Values} typed */
  const run = (typed) => save(context, changesOf(context, typed, implied), options).finally(showLosses);
  const element = form(
    instead ?? { label: "Save and test", run },
    box(
      "columns",
      instead?.fields(),
      main.map((variable) => variableField(context, variable)),
    ),
    rareFields(context, rare, rareTitle),
    preview,
  );
  element.addEventListener("input", showLosses);
  showLosses();
  return element;
}
