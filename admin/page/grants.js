// Which repositories an agent may see.
import { call } from "./api.js";
import { box, code, h, muted, paragraph, unseen } from "./dom.js";
import { ask, field, input, savingSelect, select, tell } from "./forms.js";
import { button, card, disclosure, empty, problemNote, region, rowButton, table } from "./ui.js";

const ACCESS = { write: "Read and write", read: "Read only" };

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

/** @type {(agent: string, typed: {repo?: string, access?: string, url?: string}) => Promise<void>} */
export async function addGrant(agent, { repo, access, url }) {
  const { problems } = await call("grant.add", { agent, repo, read_only: access === "read", url: url || undefined });
  if (problems.length)
    tell(
      `${repo} is granted, but needs attention`,
      problems.map((problem) => problemNote(problem, "warn")),
    );
}

/** @param {string} repo */
function recipeLink(repo) {
  const base = "#/agents/repository";
  if (!repo.endsWith("/*"))
    return h("a", { href: `${base}/${repo}`, class: "button quiet" }, "Recipe", unseen(` of ${repo}`));
  const owner = repo.slice(0, -1);
  return rowButton("Recipe", `under ${repo}`, () =>
    ask(
      "Which repository?",
      { label: "Open its recipe", run: ({ name }) => location.assign(`${base}/${owner}${name}`) },
      field(`Its name, after ${owner}`, input("name", { required: true, pattern: "[\\w.\\-]+" })),
    ),
  );
}

/** @type {(agent: string, repo: string, after: Reload) => void} */
const askToRevoke = (agent, repo, after) =>
  ask(
    `Revoke ${repo}?`,
    { label: "Revoke", style: "danger", run: () => call("grant.remove", { agent, repo }), after },
    paragraph("This agent's running work in it stops at once. Files in its workspaces are kept."),
  );

/** @param {string} agent */
export function grantsCard(agent) {
  const list = region(async (reload) => {
    const rules = await call("rules.export");
    const rows = Object.entries(rules.agents[agent].grants).map(([repo, level]) => {
      const { url } = repositoryIn(rules, repo);
      return [
        [h("strong", {}, repo), url && box("hint", url)],
        savingSelect(`Access to ${repo}`, ACCESS, level, (access) => addGrant(agent, { repo, access, url })),
        [recipeLink(repo), rowButton("Revoke", repo, () => askToRevoke(agent, repo, reload))],
      ];
    });
    return table(["Repository", "Access", ""], rows, empty("No repositories", muted("Grant one to let it read code.")));
  });
  const add = () =>
    ask(
      "Grant a repository",
      { label: "Grant", run: (typed) => addGrant(agent, typed), after: list.reload },
      grantFields(),
    );
  const lead = "What this agent may see is exactly what it is granted.";
  return card({ title: "Repositories", lead, actions: button("Grant a repository", add) }, list);
}
