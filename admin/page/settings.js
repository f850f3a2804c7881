// A form for some of the settings, drawn from the server's description of them.
import { call } from "./api.js";
import { box, code, h, newId } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { asChoices, form, input, select, textarea } from "./forms.js";
import { rowButton } from "./ui.js";

/** By the end of a setting's key. @type {Values} */
const UNITS = {
  s: "seconds",
  ms: "ms",
  min: "minutes",
  h: "hours",
  hours: "hours",
  days: "days",
  mb: "MB",
  usd: "USD",
  per_min: "a minute",
  percent: "%",
  tokens: "tokens",
};
const LONG_TEXT = 40;

/** @param {string} key */
const unitOf = (key) => key.replace(/.*?_(per_min|[^_]+)$/, "$1");

/** @param {Setting} setting */
function controlFor({ key, type, value, least, most, choices, default: usual }) {
  if (type === "switch") return h("input", { type: "checkbox", name: key, checked: value });
  if (type === "number") return input(key, { type: "number", value, min: least, max: most, required: true });
  if (choices) return select(key, asChoices(choices.split("|")), String(value));
  return String(usual).length > LONG_TEXT
    ? textarea(key, String(value), { spellcheck: "false" })
    : input(key, { value });
}

/** @type {(setting: Setting, change: import("./edits.js").Changer, reload: Reload) => HTMLElement} */
function settingRow(setting, change, reload) {
  const { key, help, type } = setting;
  const control = Object.assign(controlFor(setting), { id: newId() });
  const reset = () => change("config.set", { key }).then(reload);
  return box(
    "setting",
    box(
      "grow",
      h("label", { for: control.id }, help),
      box("row", code(key), setting.value !== setting.default && rowButton("Reset", key, reset)),
    ),
    box(`control ${type}`, control, type === "number" && box("unit", UNITS[unitOf(key)])),
  );
}

/** @type {(keys: string[], saved?: () => unknown) => HTMLElement} */
export const settingsForm = (keys, saved) =>
  rulesRegion(async (_, change, reload) => {
    const all = await call("config.list");
    const settings = keys.flatMap((key) => all.filter((setting) => setting.key === key));
    const changed = async () => void (await Promise.all([reload(), saved?.()]));
    /** @param {Values} typed */
    const run = (typed) => {
      const values = settings
        .map(({ key, type, value }) => [key, type === "switch" ? key in typed : typed[key], value])
        .filter(([, wanted, value]) => String(wanted) !== String(value));
      return change("config.set", { values: Object.fromEntries(values) });
    };
    const rows = settings.map((setting) => settingRow(setting, change, changed));
    return form({ label: "Save", run, after: changed, draft: `settings:${keys[0]}` }, box("settings", rows));
  });
