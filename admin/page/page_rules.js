// The versions of the rules document.
import { call, invalid, sessionChanged } from "./api.js";
import { changesTable } from "./changes.js";
import { box, h, muted } from "./dom.js";
import { changer } from "./edits.js";
import { bytesOf, download } from "./files.js";
import { moment, size } from "./format.js";
import { field, filePicker, input, tell } from "./forms.js";
import { named, withNames } from "./names.js";
import { badge, button, paged, pageHeading, region, rowButton, table } from "./ui.js";

const PAGE = 200;
const MAX_FILE_BYTES = 4 * 1024 ** 2;

/** @param {number} version */
function compare(version) {
  const number = { type: "number", min: 1, change: () => result.reload() };
  const from = input("from", { ...number, value: Math.max(version - 1, 1) });
  const to = input("to", { ...number, value: version });
  const result = region(() => call("rules.compare", { from: from.value, to: to.value }).then(changesTable));
  tell("Compare versions", box("columns pair", field("From", from), field("To", to)), result);
}

/** @param {File} file */
async function readDocument(file) {
  if (file.size > MAX_FILE_BYTES) throw invalid(`the file ${file.name} is larger than ${size(MAX_FILE_BYTES)}`);
  return call("rules.parse", { base64: btoa(await bytesOf(file)) });
}

/** Each is previewed against the rules in force, and not against the page's version.
 * @type {(route: RulesEdit, args: object, title: string, label: string, after: Reload) => Promise<void>} */
async function replaceRules(route, args, title, label, after) {
  const text = "These changes take effect at once, as a new version. They end no pause.";
  await changer(after)(route, args, { title, label, text });
  await after();
}

/** @type {(file: File, after: Reload) => Promise<void>} */
const askToApply = async (file, after) =>
  replaceRules("rules.apply", { document: await readDocument(file) }, `Apply ${file.name}?`, "Apply", after);

/** @type {(versions: Version[], people: Rules["people"], changed: Reload) => Child} */
function versionTable(versions, people, changed) {
  const current = versions[0].version;
  /** @type {(label: string, route: RulesEdit, version: number) => HTMLElement} */
  const goBack = (label, route, version) =>
    rowButton(label, `version ${version}`, () =>
      replaceRules(route, { version }, `${label} version ${version}?`, label, changed),
    );
  const rows = versions.map(({ version, actor, summary, created_ms: created }) => [
    h("span", { class: "name" }, h("strong", {}, `v${version} `), version === current && badge("accent", "In force")),
    box("action", withNames(summary)),
    h("span", { class: "name" }, named(actor, people[actor]?.name)),
    muted(moment(created)),
    [
      version < current && goBack("Restore", "rules.restore", version),
      version > 1 && goBack("Undo", "rules.undo", version),
      rowButton("Compare", `version ${version}`, () => compare(version)),
    ],
  ]);
  return table(["Version", "Change", "By", "When", ""], rows);
}

export function rulesPage() {
  const changed = async () => {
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
