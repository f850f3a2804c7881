// The notes that agents keep on one repository.
import { call } from "./api.js";
import { box, h, muted, paragraph } from "./dom.js";
import { moment, personName } from "./format.js";
import { ask, confirm, field, textarea } from "./forms.js";
import { liveRegion } from "./live.js";
import { card, empty, rowButton, table } from "./ui.js";

/** @type {(note: MemoryNote, reload: Reload) => unknown} */
const edit = ({ id, text }, reload) =>
  ask(
    `Edit note ${id}`,
    { label: "Save", run: (typed) => call("memory.edit", { id, ...typed }), after: reload },
    field("Note", textarea("text", text, { rows: 5, required: true }), "A sentence or two, of up to 500 bytes."),
  );

/** @type {(note: MemoryNote, reload: Reload) => Promise<void>} */
async function remove({ id, text }, reload) {
  await confirm(
    `Delete note ${id}?`,
    { label: "Delete", style: "danger" },
    paragraph(text),
    paragraph(muted("This cannot be undone.")),
  );
  await call("memory.remove", { id });
  await reload();
}

/** @type {(note: MemoryNote) => Child} */
const signatures = (note) =>
  box(
    "hint",
    `Note ${note.id}, for the ${note.agent} agent. Saved by ${personName(note.saved_by, note.saved_by_name)}, `,
    moment(note.saved_ms),
    note.edited_by && [`. Edited by ${personName(note.edited_by, note.edited_by_name)}, `, moment(note.edited_ms)],
    note.only_if_private ? ". Shown only while this repository is private, until you edit it." : ".",
  );

/** @type {(note: MemoryNote, reload: Reload) => Child[]} */
const noteRow = (note, reload) => [
  [h("div", { dir: "auto" }, note.text), signatures(note)],
  [
    rowButton("Edit", `note ${note.id}`, () => edit(note, reload)),
    rowButton("Delete", `note ${note.id}`, () => remove(note, reload)),
  ],
];

/** @param {string} repo */
export function memoryCard(repo) {
  const list = liveRegion(
    () => call("memory.list", { repo }),
    (notes, reload) => {
      const none = empty("No notes", muted("In a thread, ask Thimble to remember something."));
      const rows = notes.map((note) => noteRow(note, reload));
      return table(["Note", ""], rows, none);
    },
  );
  const lead = "Notes that the model proposed and a member saved. Each thread that opens this repository gets them.";
  return card({ title: "Memory", lead }, list);
}
