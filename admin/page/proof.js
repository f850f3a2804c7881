// What a repository's recipe comes to, and how it last ran in a clean workspace.
import { call } from "./api.js";
import { code, h, muted, paragraph } from "./dom.js";
import { capital, moment } from "./format.js";
import { callOutside, liveRegion } from "./live.js";
import { badge, button, card, empty, listing, problemNote, table } from "./ui.js";

const FOLLOW_MS = 2000;
/** Any other result is neutral. @type {Record<string, Tone>} */
const TONES = {
  passed: "good",
  supplied: "good",
  started: "good",
  failed: "bad",
  "left out": "warn",
  "could not run": "warn",
  "no tests ran": "warn",
  "no check found": "warn",
};

/** A toolchain's result ends with its version. @type {(result: string) => HTMLElement} */
const resultBadge = (result) => badge(TONES[result] ?? TONES[result.split(" ")[0]] ?? "neutral", capital(result));

/** @typedef {Proved & {title: string, what: Child}} Row */

/** @type {(recipe: RecipeReport) => Row[]} */
const stepRows = ({ steps }) =>
  steps.map((row) => ({
    ...row,
    title: row.kind ? `${row.step} (${row.kind})` : row.step,
    what: code(row.command),
    source: row.guessed ? `a guess from ${row.source}` : row.source,
  }));

/** @type {(recipe: RecipeReport) => Row[]} */
const supplyRows = ({ toolchains, services, packages }) => [
  ...toolchains.map((row) => ({ ...row, title: row.tool, what: row.version === "*" ? "Any version" : row.version })),
  ...services.map((row) => ({ ...row, title: row.service, what: `${row.version} on port ${row.port}` })),
  ...packages.map((row) => ({ ...row, title: row.package, what: "A system package" })),
];

/** @param {RecipeReport} recipe */
function summary({ proof, proving }) {
  if (proving) return paragraph(badge("accent", "Proving"), " ", muted("It runs in a clean workspace."));
  if (!proof) return paragraph(muted("This recipe has not been proved."));
  const { outcome, commit, finished_ms: finished, remark, problem } = proof;
  return [
    paragraph(
      resultBadge(outcome),
      " ",
      commit && ["On ", code(commit.slice(0, 7)), ", "],
      moment(finished),
      ". ",
      remark,
    ),
    problem && problemNote(problem, "warn"),
  ];
}

/** @type {(title: string, notes: RecipeNote[]) => Child} */
const noteTable = (title, notes) =>
  table(
    [title, "Source", "Reason"],
    notes.map(({ subject, source, reason }) => [subject, muted(source), reason]),
  );

/** @type {(headings: string[], rows: Row[], none: Child) => Child} */
function provedTable(headings, rows, none) {
  const cells = rows.map(({ title, what, source, result }) => [
    h("strong", {}, title),
    what,
    muted(source),
    result ? resultBadge(result) : muted("Not known"),
  ]);
  return [
    table([...headings, "Source", "Result"], cells, none),
    rows.map(
      ({ title, source, output }) =>
        output && [paragraph(h("strong", {}, `Output of ${title}`), muted(`, from ${source}`)), listing(output)],
    ),
  ];
}

/** @type {(repo: string, recipe: RecipeReport, reload: Reload) => Child} */
const recipeCards = (repo, recipe, reload) => [
  card(
    {
      title: "What runs",
      lead: "Each step of the recipe, where it comes from, and how it ran on the default branch.",
      actions: button("Prove again", () => call("repo.prove", { repo }).then(reload)),
    },
    summary(recipe),
    provedTable(
      ["Step", "Command"],
      stepRows(recipe),
      empty("No steps", muted("Set them below, or ask Thimble in a thread to propose a recipe.")),
    ),
    noteTable("Job that is not run", recipe.not_run),
    noteTable("Not followed", recipe.notes),
  ),
  card(
    { title: "Toolchains and services", lead: "What a workspace is given before the recipe runs." },
    provedTable(
      ["Name", "Version"],
      supplyRows(recipe),
      empty("None are declared", muted("Its workspaces use what the machine has.")),
    ),
  ),
];

/** @type {(repo: string, signal: AbortSignal) => HTMLElement & {reload: Reload}} */
export function proofCards(repo, signal) {
  let fetched = false;
  const load = async () => {
    const recipe = await callOutside("repo.steps", { repo, fetch: !fetched }, signal, { repo, fetch: false });
    fetched = true;
    return recipe;
  };
  return liveRegion(load, (recipe, reload) => recipeCards(repo, recipe, reload), FOLLOW_MS);
}
