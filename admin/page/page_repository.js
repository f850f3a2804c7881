// One repository's recipe, variables and marked tests, which every agent shares.
import { call } from "./api.js";
import { code, muted } from "./dom.js";
import { ask, field, form, input, textarea } from "./forms.js";
import { repositoryIn } from "./grants.js";
import { proofCard } from "./proof.js";
import { button, card, empty, linkButton, pageHeading, region, rowButton, table, toast } from "./ui.js";

const RECIPE = [
  { step: "setup", label: "Set up", hint: "Installs dependencies, once." },
  { step: "start", label: "Start", hint: "Runs at every start and wake: a database, say." },
  { step: "check", label: "Check", hint: "Runs the tests." },
  { step: "dev", label: "Dev server", hint: "Serves the app, for screenshots." },
  { step: "screenshot", label: "Screenshot", hint: "JSON that names the main page and how to sign in to it." },
];

/** @type {(repo: string) => Promise<Repository>} */
const read = async (repo) => repositoryIn(await call("rules.export"), repo);

/** @type {(repo: string, saved: () => unknown) => Promise<Child>} */
async function recipeForm(repo, saved) {
  const { recipe = {} } = await read(repo);
  /** @param {Values} typed */
  const run = async (typed) => {
    for (const [step, command] of Object.entries(typed)) {
      if (command !== (recipe[step] ?? "")) await call("repo.recipe", { repo, step, command: command || null });
      recipe[step] = command;
    }
    toast("Saved");
    saved();
  };
  const fields = RECIPE.map(({ step, label, hint }) =>
    field(label, textarea(step, recipe[step] ?? "", { rows: 2, class: "mono", spellcheck: "false" }), hint),
  );
  return form({ label: "Save", run }, fields);
}

/** @param {string} repo */
function variablesCard(repo) {
  const list = region(async (reload) => {
    const rows = Object.keys((await read(repo)).variables ?? {}).map((name) => [
      code(name),
      rowButton("Remove", name, () => call("repo.variable", { repo, name }).then(reload)),
    ]);
    return table(["Name", ""], rows, empty("No variables", muted("Add what its tests need.")));
  });
  const add = () =>
    ask(
      "Set a variable",
      { label: "Save", run: (typed) => call("repo.variable", { repo, ...typed }), after: list.reload },
      field("Name", input("name", { required: true, placeholder: "DATABASE_URL" })),
      field("Value", input("value", { required: true }), "It is stored encrypted, and not shown again."),
    );
  const lead = "For tests only: any code in the workspace can read them, so never a real credential.";
  return card({ title: "Variables", lead, actions: button("Set a variable", add) }, list);
}

/** @param {string} repo */
function excusedCard(repo) {
  const list = region(async (reload) => {
    const rows = ((await read(repo)).excused_tests ?? []).map((test) => [
      code(test),
      rowButton("Remove", test, () => call("repo.excuse", { repo, test, remove: true }).then(reload)),
    ]);
    return table(["Test", ""], rows, empty("No marked tests", muted("Every test must pass.")));
  });
  const add = () =>
    ask(
      "Mark a test",
      { label: "Save", run: (typed) => call("repo.excuse", { repo, ...typed }), after: list.reload },
      field("Test", input("test", { required: true }), "Its name as a receipt gives it. A * stands for any text."),
    );
  const lead = "A receipt can pass although these fail, and then lists them.";
  return card({ title: "Tests that cannot pass in a workspace", lead, actions: button("Mark a test", add) }, list);
}

/** @type {(repo: string, signal: AbortSignal) => Child} */
function recipeCards(repo, signal) {
  const proof = proofCard(repo, signal);
  const lead = ["An empty step comes from its ", code(".thimble/"), " folder, its CI workflows or its lock files."];
  return [
    proof,
    card(
      { title: "Overrides", lead },
      region(() => recipeForm(repo, proof.reload)),
    ),
  ];
}

/** @type {(repo: string, signal: AbortSignal) => Child} */
export const repositoryPage = (repo, signal) => [
  pageHeading(repo, "How workspaces set up and run this repository.", linkButton("#/agents", "Back to agents")),
  recipeCards(repo, signal),
  variablesCard(repo),
  excusedCard(repo),
];
