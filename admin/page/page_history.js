import { call, fetchBytes } from "./api.js";
import { box, code, h, muted } from "./dom.js";
import { download } from "./files.js";
import { moment, personName, sentence } from "./format.js";
import { searchBox } from "./forms.js";
import { withNames } from "./names.js";
import { badge, button, empty, linkButton, paged, pageHeading, region, table, withCode } from "./ui.js";

const PAGE = 50;

/** @param {Entry} entry */
function outcomeBadge({ outcome, next }) {
  if (outcome === "done") return badge("good", "Done");
  return next ? badge("bad", outcome) : badge("warn", "Ran, failed");
}

/** @type {(entry: Entry, people: Rules["people"]) => Child[]} */
const entryRow = (entry, people) => [
  muted(moment(entry.at_ms)),
  h("span", { class: "name" }, personName(entry.actor, entry.actor_name ?? people[entry.actor]?.name)),
  [
    box("action", code(entry.action), " ", entry.thread ? entry.subject : withNames(entry.subject ?? "")),
    entry.reason && box("hint", `${sentence(entry.reason)}. `, withCode(entry.next ?? "")),
  ],
  outcomeBadge(entry),
  entry.thread ? h("a", { href: `#/threads/${entry.thread}` }, `#${entry.thread}`) : muted("–"),
  muted(`v${entry.rules_version}`),
];

/** @param {View} view whose path may be a thread's number */
export function historyPage({ path }) {
  const search = searchBox("Search the history", "Search words, people, repositories, outcomes", () =>
    results.reload(),
  );
  const query = () => ({ search: search.value.trim(), thread: path || undefined });
  const results = region(async () => {
    const asked = query();
    const { people } = await call("rules.export");
    const none = asked.search ? empty("Nothing matches", muted("Try fewer words.")) : empty("Nothing has happened yet");
    return paged(
      PAGE,
      (/** @type {Entry | undefined} */ last) => call("history.list", { ...asked, limit: PAGE, before: last?.id }),
      (entries) =>
        table(
          ["When", "Who", "What", "Outcome", ">Thread", ">Rules"],
          entries.map((entry) => entryRow(entry, people)),
          none,
        ),
    );
  });
  const save = async () => download("thimble-history.csv", await fetchBytes("history.export", query()));
  return [
    pageHeading(
      path ? `History of thread ${path}` : "History",
      "Every action, done or refused, and every change by an admin.",
      path && linkButton("#/history", "All threads"),
      button("Export CSV", save),
    ),
    box("card stack", search, results),
  ];
}
