// Every repository that is granted or has settings of its own.
import { call } from "./api.js";
import { box, h, muted } from "./dom.js";
import { field, form, input } from "./forms.js";
import { mentionsCard } from "./mentions.js";
import { holdersOf, repositoryPage } from "./page_repository.js";
import { card, empty, linkButton, pageHeading, region, repositoryLink, table } from "./ui.js";

/** A grant of a whole owner names none, so its repositories are typed. @param {string[]} owners */
const openByName = (owners) =>
  card(
    { title: "Other repositories", lead: `Those that are granted as ${owners.join(", ")}.` },
    form(
      { label: "Open", run: ({ repo }) => location.assign(`#/repositories/${repo}`) },
      box(
        "columns",
        field("Repository", input("repo", { required: true, pattern: "([\\w.\\-]+/)+[\\w.\\-]+" }), "As OWNER/NAME."),
      ),
    ),
  );

async function repositoryList() {
  const [rules, bases] = await Promise.all([call("rules.export"), call("spares.list").catch(() => [])]);
  const granted = Object.values(rules.agents).flatMap(({ grants }) => Object.keys(grants));
  const all = [...bases.map(({ repo }) => repo), ...Object.keys(rules.repositories), ...granted];
  const names = [...new Map(all.map((name) => [name.toLowerCase(), name])).values()].sort();
  const owners = names.filter((name) => name.endsWith("/*"));
  const rows = names
    .filter((name) => !owners.includes(name))
    .map((repo) => [
      h("strong", {}, repositoryLink(repo)),
      holdersOf(rules, repo)
        .map(({ agent }) => agent)
        .join(", ") || muted("None"),
      bases
        .filter((base) => base.repo.toLowerCase() === repo.toLowerCase())
        .reduce((sum, { spares }) => sum + spares, 0),
    ]);
  const none = owners.length === 0 && empty("No repositories", linkButton("#/agents", "Grant one to an agent"));
  const list = table(["Repository", "Agents", ">Spares"], rows, none);
  return [list && box("card", list), owners.length > 0 && openByName(owners)];
}

/** @param {View} view whose path may name one repository */
export const repositoriesPage = ({ path, signal }) =>
  path
    ? repositoryPage(path, signal)
    : [
        pageHeading("Repositories", "How each is set up and tested, and who may use it."),
        region(repositoryList),
        mentionsCard(),
      ];
