// The versions of the rules document.
import { call, invalid, sessionChanged } from "./api.js";
import { box, h, muted, paragraph } from "./dom.js";
import { bytesOf, download } from "./files.js";
import { moment, personName, size } from "./format.js";
import { ask, checkbox, field, filePicker, input, tell } from "./forms.js";
import { badge, button, empty, note, paged, pageHeading, region, rowButton, table, toast } from "./ui.js";

const PAGE = 200;
const MAX_FILE_BYTES = 4 * 1024 ** 2;

/** @type {(kind: string, value: unknown) => HTMLElement} */
function side(kind, value) {
  if (value === null) return muted("not set");
  return h(
    "span",
    { class: `value ${kind}` },
    value && typeof value === "string" ? value : JSON.stringify(value, null, 1),
  );
}

/** @type {(from: number | string, to?: number | string) => Promise<Child>} */
async function differences(from, to) {
  const changes = await call("rules.compare", { from, to });
  const rows = changes.map(({ path, before, after }) => [
    h("span", { class: "mono" }, path),
    side("removed", before),
    side("added", after),
  ]);
  return box("changes", table(["Rule", "Before", "After"], rows, empty("No differences")));
}

/** @param {number} version */
function compare(version) {
  const number = { type: "number", min: 1, change: () => result.reload() };
  const from = input("from", { ...number, value: Math.max(version - 1, 1) });
  const to = input("to", { ...number, value: version });
  const result = region(() => differences(from.value, to.value));
  tell("Compare versions", box("columns pair", field("From", from), field("To", to)), result);
}

/** @param {{ what: string }[]} access */
const revokedAccess = (access) =>
  note(
    "warn",
    paragraph("The rules no longer give this access, so it is left out unless you ask for it:"),
    h(
      "ul",
      {},
      access.map(({ what }) => h("li", {}, what)),
    ),
    checkbox("with_access", "Bring this access back too"),
  );

/** @type {(version: number, current: number, after: Reload) => Promise<void>} */
async function askToRestore(version, current, after) {
  const access = await call("rules.access", { version });
  const run = (/** @type {Values} */ typed) =>
    call("rules.restore", { version, with_access: Boolean(typed.with_access) });
  ask(
    `Restore version ${version}?`,
    { label: "Restore", run, after },
    paragraph("These changes take effect at once, as a new version."),
    access.length > 0 && revokedAccess(access),
    region(() => differences(current, version)),
  );
}

/** @param {File} file */
async function readDocument(file) {
  if (file.size > MAX_FILE_BYTES) throw invalid(`the file ${file.name} is larger than ${size(MAX_FILE_BYTES)}`);
  return call("rules.parse", { base64: btoa(await bytesOf(file)) });
}

/** @type {(file: File, after: Reload) => Promise<void>} */
async function askToApply(file, after) {
  const document = await readDocument(file);
  ask(
    `Apply ${file.name}?`,
    { label: "Apply", run: () => call("rules.apply", { document }), after },
    paragraph("It replaces all the rules at once. The present ones stay here as a version that you can restore."),
  );
}

/** @type {(versions: Version[], people: Rules["people"], changed: Reload) => Child} */
function versionTable(versions, people, changed) {
  const current = versions[0].version;
  const rows = versions.map(({ version, actor, summary, created_ms: created }) => [
    h("span", { class: "name" }, h("strong", {}, `v${version} `), version === current && badge("accent", "In force")),
    box("action", summary),
    h("span", { class: "name" }, personName(actor, people[actor]?.name)),
    muted(moment(created)),
    [
      version < current && rowButton("Restore", `version ${version}`, () => askToRestore(version, current, changed)),
      rowButton("Compare", `version ${version}`, () => compare(version)),
    ],
  ]);
  return table(["Version", "Change", "By", "When", ""], rows);
}

export function rulesPage() {
  const changed = async () => {
    toast("The rules have changed");
    sessionChanged();
    await versions.reload();
  };
  const versions = region(async () => {
    const { people } = await call("rules.export");
    return paged(
      PAGE,
      (/** @type {Version | undefined} */ last) => call("rules.versions", { before: last?.version }),
      (rows) => versionTable(rows, people, changed),
    );
  });
  const picker = filePicker(([file]) => askToApply(file, changed), { accept: ".json" });
  const save = async () => download("thimble-rules.json", `${JSON.stringify(await call("rules.export"), null, 2)}\n`);
  return [
    pageHeading(
      "Rules",
      "Agents, grants, people, hosts and settings are one document. No conversation can change it.",
      button("Export", save),
      button("Apply a file", () => picker.click()),
      picker,
    ),
    box("card", versions),
  ];
}
