// Which repositories an agent may see.
import { box, code, h, muted, unseen } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { ask, field, input, savingSelect, select, tell } from "./forms.js";
import { button, card, disclosure, empty, problemNote, rowButton, table } from "./ui.js";

/** @typedef {import("./edits.js").Changer} Changer */

const ACCESS = { write: "Read and write", read: "Read only" };

/** The nearest grant of a whole owner or group above a name.
 * @type {(grants: Agent["grants"], name: string) => string | undefined} */
export const ownerGrant = (grants, name) =>
  Object.keys(grants)
    .filter(
      (key) => key !== name && key.endsWith("/*") && name.toLowerCase().startsWith(key.slice(0, -1).toLowerCase()),
    )
    .sort((one, other) => other.length - one.length)[0];

/** The rules compare names without regard to letter case. @type {(rules: Rules, name: string) => Repository} */
export const repositoryIn = (rules, name) =>
  Object.entries(rules.repositories).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1] ?? {};

export const grantFields = () => [
  box(
    "columns",
    field("Repository", input("repo", { required: true, placeholder: "acme/shop" }), [
      "Its name or URL, or ",
      code("acme/*"),
      " for a whole owner.",
    ]),
    field("Access", select("access", ACCESS), "Writing never reaches the default branch."),
  ),
  disclosure("It is not on the forge", field("Git URL", input("url"), "Any git remote, or a path on this machine.")),
];

/** @type {(change: Changer, agent: string, typed: {repo?: string, access?: string, url?: string}, stated?: string) => Promise<void>} */
export async function addGrant(change, agent, { repo, access, url }, stated = "grant") {
  const grant = { agent, repo, read_only: access === "read", url: url || undefined };
  const { problems = [] } = await change("grant.add", grant, { stated });
  if (problems.length)
    tell(
      `${repo} is granted, but needs attention`,
      problems.map((problem) => problemNote(problem, "warn")),
    );
}

/** @param {string} repo */
function recipeLink(repo) {
  const base = "#/repositories";
  if (!repo.endsWith("/*"))
    return h("a", { href: `${base}/${repo}`, class: "button quiet" }, "Recipe", unseen(` of ${repo}`));
  const owner = repo.slice(0, -1);
  return rowButton("Recipe", `under ${repo}`, () =>
    ask(
      "Which repository?",
      { label: "Open its recipe", run: ({ name }) => location.assign(`${base}/${owner}${name}`) },
      field(`Its name, after ${owner}`, input("name", { required: true, pattern: "([\\w.\\-]+/)*[\\w.\\-]+" })),
    ),
  );
}

/** Without a grant of its own, a repository falls under that of its whole owner.
 * @type {(change: Changer, agent: string, grants: Agent["grants"], repo: string) => Promise<unknown>} */
function askToRevoke(change, agent, grants, repo) {
  const wider = ownerGrant(grants, repo);
  const question = { title: `Revoke ${repo}?`, label: "Revoke", style: "danger" };
  if (!wider) {
    const text = "This agent's running work in it stops at once. Files in its workspaces are kept.";
    return change("grant.remove", { agent, repo }, { ...question, text });
  }
  const verb = grants[wider] === grants[repo] || grants[wider] === "read" ? "keep" : "get";
  const text = `This agent also holds ${wider}, so it would ${verb} ${grants[wider]} access to ${repo} on the forge.`;
  const label = verb === "get" ? "Give it write access" : "Revoke anyway";
  return change("grant.remove", { agent, repo, with_access: true }, { ...question, label, text });
}

/** @param {string} agent */
export function grantsCard(agent) {
  const list = rulesRegion((rules, change, reload) => {
    const grants = rules.agents[agent]?.grants ?? {};
    const rows = Object.entries(grants).map(([repo, level]) => {
      const { url } = repositoryIn(rules, repo);
      return [
        [h("strong", {}, repo), url && box("hint", url)],
        savingSelect(`Access to ${repo}`, ACCESS, level, (access) =>
          addGrant(change, agent, { repo, access, url }, "").then(reload),
        ),
        [recipeLink(repo), rowButton("Revoke", repo, () => askToRevoke(change, agent, grants, repo).then(reload))],
      ];
    });
    return table(["Repository", "Access", ""], rows, empty("No repositories", muted("Grant one to let it read code.")));
  });
  const add = () =>
    ask(
      "Grant a repository",
      { label: "Grant", run: (typed) => addGrant(list.change, agent, typed), after: list.reload },
      grantFields(),
    );
  const lead = "What this agent may see is exactly what it is granted.";
  return card({ title: "Repositories", lead, actions: button("Grant a repository", add) }, list);
}
