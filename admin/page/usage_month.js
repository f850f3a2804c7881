// One month's usage: who and what spent it, and what came of it.
import { call } from "./api.js";
import { box, h, muted, outsideLink } from "./dom.js";
import { count, dialect, dollars, duration, moment, personName, pullNumber } from "./format.js";
import { select } from "./forms.js";
import { card, empty, redraw, table, toastError } from "./ui.js";

/** @type {(micros: number | null) => string} */
const cost = (micros) => (micros === null ? "–" : dollars(micros / 1e6));

/** @type {(part: number, whole: number) => string} */
const outOf = (part, whole) => (whole || part ? `${count(part)} of ${count(whole)}` : "–");

/** @type {(month: string) => string} */
const monthName = (month) =>
  new Date(`${month}-01`).toLocaleDateString(undefined, { month: "long", year: "numeric", timeZone: "UTC" });

/** @type {(id: number, title: string) => HTMLElement} */
const threadLink = (id, title) => h("a", { href: `#/threads/${id}`, class: "title" }, title || `Thread ${id}`);

/** @param {Usage} usage */
function results({ total, counts }) {
  const facts = {
    [dialect("Pull requests opened")]: count(total.pulls_opened),
    [dialect("Pull requests merged")]: count(total.pulls_merged),
    "Cost per merged": cost(total.cost_per_merged_micros),
    "Receipts passed": outOf(total.receipts_passed, total.receipts),
    "Code time of receipts": duration(total.receipt_ms),
    "Building spares": duration(total.spare_ms),
    "Web pages read": count(counts.pages_read),
    "Notes saved": count(counts.notes_saved),
  };
  return h(
    "dl",
    { class: "facts" },
    Object.entries(facts).map(([name, value]) => box("", h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @type {(kind: string, shares: Share[], name: (share: Share) => string) => Child} */
function breakdown(kind, shares, name) {
  const hasSpares = shares.some((share) => share.spare_ms > 0);
  const headings = [kind, ">Model cost", ">Code time", ">Opened", ">Merged", ">Cost per merged", ">Receipts passed"];
  const rows = shares.map((share) => [
    name(share),
    cost(share.cost_micros),
    duration(share.code_ms),
    count(share.pulls_opened),
    count(share.pulls_merged),
    cost(share.cost_per_merged_micros),
    outOf(share.receipts_passed, share.receipts),
    ...(hasSpares ? [duration(share.spare_ms)] : []),
  ]);
  return (
    rows.length > 0 &&
    card({ title: `By ${kind.toLowerCase()}` }, table(hasSpares ? [...headings, ">Spares"] : headings, rows))
  );
}

/** @param {Usage["merged"]} merged */
function mergedPulls(merged) {
  const rows = merged.map((pull) => [
    [threadLink(pull.thread, pull.title), box("hint", outsideLink(pull.url, `${pull.repo}${pullNumber(pull)}`))],
    muted(moment(pull.merged_ms)),
    cost(pull.cost_micros),
    duration(pull.code_ms),
  ]);
  const lead = dialect("The latest ones. A thread's cost is shared among its merged pull requests.");
  return (
    rows.length > 0 &&
    card(
      { title: dialect("Merged pull requests"), lead },
      table([dialect("Pull request"), "Merged", ">Model cost", ">Code time"], rows),
    )
  );
}

/** @param {Usage["threads"]} threads */
function costliest(threads) {
  const rows = threads.map((row) => [threadLink(row.id, row.title), cost(row.cost_micros), duration(row.code_ms)]);
  return card(
    { title: "Costliest threads" },
    table(["Thread", ">Model cost", ">Code time"], rows, empty("Nothing yet")),
  );
}

/** @param {Usage["mcp"]} servers */
function mcpCalls(servers) {
  const rows = servers.map((row) => [row.server, count(row.calls), count(row.failures), duration(row.took_ms)]);
  return rows.length > 0 && card({ title: "By MCP server" }, table(["Server", ">Calls", ">Failed", ">Time"], rows));
}

/** @param {Usage} first */
export function monthReport(first) {
  const element = box("stack");
  const months = Object.fromEntries([first.month, ...first.months].map((month) => [month, monthName(month)]));
  /** @param {Usage} usage */
  const show = (usage) => {
    const picker = select("month", months, usage.month, { "aria-label": "Month", class: "compact" });
    picker.addEventListener("change", () => call("usage.get", { month: picker.value }).then(show, toastError));
    redraw(
      element,
      card(
        { title: "What came of it", lead: "Receipts count as code time. Building spares does not.", actions: picker },
        results(usage),
      ),
      breakdown("Person", usage.people, ({ id, name }) => personName(id, name)),
      breakdown("Agent", usage.agents, ({ name }) => name),
      breakdown("Repository", usage.repos, ({ name }) => name || "No repository"),
      mcpCalls(usage.mcp),
      mergedPulls(usage.merged),
      costliest(usage.threads),
    );
  };
  show(first);
  return element;
}
