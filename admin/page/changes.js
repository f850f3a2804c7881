// What a change does to the rules.
import { box, h, muted, paragraph } from "./dom.js";
import { withNames } from "./names.js";
import { empty, note, table } from "./ui.js";

/** Of a list, only the items that the other side lacks.
 * @type {(kind: string, value: unknown, other: unknown) => Child} */
function side(kind, value, other) {
  /** @type {(item: unknown) => string} */
  const text = (item) => (item && typeof item === "string" ? item : JSON.stringify(item, null, 1));
  if (value === null) return muted("not set");
  if (!Array.isArray(value)) return h("span", { class: `value ${kind}` }, text(value));
  const kept = new Set(Array.isArray(other) ? other.map(text) : []);
  const items = value.map(text).filter((item) => !kept.has(item));
  const shown = items.map((item) => h("span", { class: `value ${kind}` }, withNames(item)));
  const rest = value.length - items.length;
  return box("row", shown, rest > 0 ? muted(`${rest} unchanged`) : items.length === 0 && muted("none"));
}

/** @type {(change: Change) => boolean} */
const saysSomething = ({ before, after }) => [before, after].some((value) => value !== null && String(value) !== "");

/** @param {Change[]} changes */
export function changesTable(changes) {
  const rows = changes
    .filter(saysSomething)
    .map(({ path, before, after }) => [
      h("span", { class: "mono" }, withNames(path)),
      side("removed", before, after),
      side("added", after, before),
    ]);
  return box("changes", table(["Rule", "Before", "After"], rows, empty("No differences")));
}

/** @type {(lead: string, access: Access[] | undefined, ...below: Child[]) => Child} */
export const accessNote = (lead, access, ...below) =>
  Boolean(access?.length) &&
  note(
    "warn",
    paragraph(h("strong", {}, lead)),
    h(
      "ul",
      {},
      access?.map(({ what }) => h("li", {}, withNames(what))),
    ),
    below,
  );
