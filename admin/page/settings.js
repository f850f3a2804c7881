// A form for some of the settings, drawn from the server's description of them.
import { call } from "./api.js";
import { box, code, h, newId } from "./dom.js";
import { asChoices, form, input, select, textarea } from "./forms.js";
import { region, rowButton, toast } from "./ui.js";

/** By the last word of a setting's key. @type {Values} */
const UNITS = {
  s: "seconds",
  ms: "ms",
  min: "minutes",
  h: "hours",
  hours: "hours",
  days: "days",
  mb: "MB",
  usd: "USD",
  percent: "%",
  tokens: "tokens",
};
const LONG_TEXT = 40;

/** @param {Setting} setting */
function controlFor({ key, type, value, least, most, choices, default: usual }) {
  if (type === "switch") return h("input", { type: "checkbox", name: key, checked: value });
  if (type === "number") return input(key, { type: "number", value, min: least, max: most, required: true });
  if (choices) return select(key, asChoices(choices.split("|")), String(value));
  return String(usual).length > LONG_TEXT
    ? textarea(key, String(value), { spellcheck: "false" })
    : input(key, { value });
}

/** @type {(setting: Setting, reload: Reload) => HTMLElement} */
function settingRow(setting, reload) {
  const { key, help, type } = setting;
  const control = Object.assign(controlFor(setting), { id: newId() });
  const reset = () => call("config.set", { key }).then(reload);
  return box(
    "setting",
    box(
      "grow",
      h("label", { for: control.id }, help),
      box("row", code(key), setting.value !== setting.default && rowButton("Reset", key, reset)),
    ),
    box(`control ${type}`, control, type === "number" && box("unit", UNITS[key.replace(/.*_/, "")])),
  );
}

/** @type {(keys: string[], saved?: () => unknown) => HTMLElement} */
export const settingsForm = (keys, saved) =>
  region(async (reload) => {
    const all = await call("config.list");
    const settings = keys.flatMap((key) => all.filter((setting) => setting.key === key));
    const changed = async () => void (await Promise.all([reload(), saved?.()]));
    /** @param {Values} typed */
    const run = async (typed) => {
      for (const setting of settings) {
        const value = setting.type === "switch" ? setting.key in typed : typed[setting.key];
        if (String(value) !== String(setting.value)) await call("config.set", { key: setting.key, value });
        setting.value = value;
      }
      toast("Saved");
      await changed();
    };
    const rows = settings.map((setting) => settingRow(setting, changed));
    return form({ label: "Save", run }, box("settings", rows));
  });
