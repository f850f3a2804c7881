// The one way in which the page changes the rules: from the version that it drew, after a preview, and with Undo.
import { call, problemOf } from "./api.js";
import { accessNote, changesTable } from "./changes.js";
import { paragraph } from "./dom.js";
import { checkbox, confirm } from "./forms.js";
import { button, note, region, toast } from "./ui.js";

/**
 * With a `title` it is always asked. Otherwise a change is asked about if it adds access or deletes something.
 * @typedef {object} Question
 * @property {string} [title]
 * @property {string} [label]
 * @property {string} [style]
 * @property {Child} [text]
 * @property {string} [stated] the kind of access that the form itself has spelt out
 */
/** @typedef {(route: RulesEdit, args: object, question?: Question) => Promise<Preview>} Changer */

/** @type {(error: unknown) => boolean} */
const isConflict = (error) => problemOf(error).code === "conflict";

/** @type {(preview: Preview, question: Question) => boolean} */
const needsAsking = ({ access, changes }, { title, stated }) =>
  Boolean(title) || access.some(({ kind }) => kind !== stated) || changes.some(({ after }) => after === null);

/** Gives more arguments for the route. @type {(preview: Preview, question: Question, again: boolean) => Promise<object>} */
async function askAbout({ access, withheld, changes }, { title, label = "Confirm", style, text }, again) {
  const answer = await confirm(
    title ?? (access.length > 0 ? "Give this access?" : "Make this change?"),
    { label, style },
    again && note("warn", "The rules changed while you were reading. This is what would happen now."),
    text && paragraph(text),
    accessNote("It adds this access:", access),
    accessNote(
      "The rules no longer give this access, so it is left out unless you ask for it:",
      withheld,
      checkbox("with_access", "Bring this access back too"),
    ),
    changesTable(changes),
  );
  return answer.with_access ? { with_access: true } : {};
}

/** What is saved is what was previewed: if the rules move in between, it is previewed anew. @type {Changer} */
async function previewAndSave(route, args, question = {}) {
  let [agreed, answer] = ["", {}];
  for (;;) {
    const preview = await call(route, { ...args, preview: true });
    const effect = JSON.stringify([preview.changes, preview.access, preview.withheld]);
    if (effect !== agreed && needsAsking(preview, question)) answer = await askAbout(preview, question, agreed !== "");
    agreed = effect;
    try {
      return {
        ...preview,
        ...(await call(route, { ...args, ...answer, if_version: preview.version })),
        from: preview.version,
      };
    } catch (error) {
      if (!isConflict(error) || (await call("rules.get")).version === preview.version) throw error;
    }
  }
}

/** Changes are made from the version `base`, or without it from the rules in force. `reload` follows a conflict.
 * @type {(reload: Reload, base?: number) => Changer} */
export const changer = (reload, base) => async (route, args, question) => {
  try {
    const saved = await previewAndSave(route, { ...args, base_version: base }, question);
    const undo = async () => {
      await changer(reload)("rules.undo", { version: Number(saved.from) + 1, with_access: true });
      // The person may be on another page by now.
      dispatchEvent(new Event("hashchange"));
    };
    toast(route === "rules.undo" ? "Undone" : "Saved", saved.changes.length > 0 && button("Undo", undo, "quiet"));
    return saved;
  } catch (error) {
    if (isConflict(error)) await reload();
    throw error;
  }
};

/**
 * A region that is drawn from one version of the rules, and changes them from that version.
 * @param {(rules: Rules, change: Changer, reload: Reload) => Child | Promise<Child>} draw
 */
export function rulesRegion(draw) {
  let drawn = 0;
  const element = region(async (reload) => {
    const { version, document } = await call("rules.get");
    drawn = Math.max(drawn, version);
    return draw(document, changer(reload, version), reload);
  });
  /** @type {Changer} */
  const change = (...request) => changer(element.reload, drawn)(...request);
  return Object.assign(element, { change });
}
