// One repository: who may use it, and its recipe, toolchains, spares, variables and marked tests.
import { code, h, muted } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { ask, field, form, input, textarea } from "./forms.js";
import { ownerGrant, repositoryIn } from "./grants.js";
import { memoryCard } from "./memory.js";
import { proofCards } from "./proof.js";
import { sparesCard } from "./spares.js";
import { button, card, empty, linkButton, pageHeading, rowButton, table } from "./ui.js";

const RECIPE = [
  { step: "setup", label: "Set up", hint: "Installs dependencies, once." },
  { step: "start", label: "Start", hint: "Runs at every start and wake: a database, say." },
  { step: "check", label: "Check", hint: "Runs the tests." },
  { step: "dev", label: "Dev server", hint: "Serves the app, for screenshots." },
  { step: "screenshot", label: "Screenshot", hint: "JSON that names the main page and how to sign in to it." },
];

/** @type {(repo: string, recipe: Values, change: import("./edits.js").Changer, after: () => unknown) => Child} */
function recipeForm(repo, recipe, change, after) {
  /** @param {Values} typed */
  const run = (typed) => {
    const changed = Object.entries(typed).filter(([step, command]) => command !== (recipe[step] ?? "").trim());
    const steps = Object.fromEntries(changed.map(([step, command]) => [step, command || null]));
    return change("repo.recipe", { repo, steps });
  };
  const fields = RECIPE.map(({ step, label, hint }) =>
    field(label, textarea(step, recipe[step] ?? "", { rows: 2, class: "mono", spellcheck: "false" }), hint),
  );
  return form({ label: "Save", run, after, draft: `recipe:${repo}` }, fields);
}

/** @param {string} repo */
function variablesCard(repo) {
  const list = rulesRegion((rules, change, reload) => {
    const rows = Object.keys(repositoryIn(rules, repo).variables ?? {}).map((name) => [
      code(name),
      rowButton("Remove", name, () => change("repo.variable", { repo, name }).then(reload)),
    ]);
    return table(["Name", ""], rows, empty("No variables", muted("Add what its tests need.")));
  });
  const add = () =>
    ask(
      "Set a variable",
      { label: "Save", run: (typed) => list.change("repo.variable", { repo, ...typed }), after: list.reload },
      field("Name", input("name", { required: true, placeholder: "DATABASE_URL" })),
      field("Value", input("value", { required: true }), "It is stored encrypted, and not shown again."),
    );
  const lead = "For tests only: any code in the workspace can read them, so never a real credential.";
  return card({ title: "Variables", lead, actions: button("Set a variable", add) }, list);
}

/** @param {string} repo */
function excusedCard(repo) {
  const list = rulesRegion((rules, change, reload) => {
    const rows = (repositoryIn(rules, repo).excused_tests ?? []).map((test) => [
      code(test),
      rowButton("Remove", test, () => change("repo.excuse", { repo, test, remove: true }).then(reload)),
    ]);
    return table(["Test", ""], rows, empty("No marked tests", muted("Every test must pass.")));
  });
  const add = () =>
    ask(
      "Mark a test",
      { label: "Save", run: (typed) => list.change("repo.excuse", { repo, ...typed }), after: list.reload },
      field("Test", input("test", { required: true }), "Its name as a receipt gives it. A * stands for any text."),
    );
  const lead = "A receipt can pass although these fail, and then lists them.";
  return card({ title: "Tests that cannot pass in a workspace", lead, actions: button("Mark a test", add) }, list);
}

/** A grant of the repository itself outranks one of its whole owner.
 * @type {(rules: Rules, repo: string) => {agent: string, grant: string, level: string}[]} */
export const holdersOf = (rules, repo) =>
  Object.entries(rules.agents).flatMap(([agent, { grants }]) => {
    const grant =
      Object.keys(grants).find((key) => key.toLowerCase() === repo.toLowerCase()) ?? ownerGrant(grants, repo);
    return grant ? [{ agent, grant, level: grants[grant] }] : [];
  });

/** @type {(rules: Rules, repo: string) => HTMLElement} */
function accessCard(rules, repo) {
  const { url } = repositoryIn(rules, repo);
  const rows = holdersOf(rules, repo).map(({ agent, grant, level }) => [
    h("a", { href: `#/agents/${agent}` }, agent),
    level === "write" ? "Read and write" : "Read only",
    code(grant),
  ]);
  return card(
    { title: "Access", lead: url ? ["It is read from ", code(url), "."] : "It is read from the forge." },
    table(["Agent", "Access", "Granted as"], rows, empty("No agent is granted it")),
  );
}

/** @type {(repo: string, signal: AbortSignal) => Child} */
export function repositoryPage(repo, signal) {
  const proof = proofCards(repo, signal);
  const lead = ["An empty step comes from its ", code(".thimble/"), " folder, its CI workflows or its lock files."];
  return [
    pageHeading(
      repo,
      "How workspaces set up and run this repository.",
      linkButton("#/repositories", "All repositories"),
    ),
    rulesRegion((rules) => accessCard(rules, repo)),
    proof,
    card(
      { title: "Overrides", lead },
      rulesRegion((rules, change, reload) =>
        recipeForm(repo, repositoryIn(rules, repo).recipe ?? {}, change, () => {
          proof.reload();
          return reload();
        }),
      ),
    ),
    memoryCard(repo),
    sparesCard(repo),
    variablesCard(repo),
    excusedCard(repo),
  ];
}
