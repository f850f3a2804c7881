// Where a thread stands: what it has cost and made, and what is running in it.
import { call } from "./api.js";
import { box, code, h, muted, outsideLink, unseen } from "./dom.js";
import { capital, dialect, dollars, duration, pullNumber } from "./format.js";
import { badge, button, mark } from "./ui.js";

/** @type {Record<string, Tone>} */
const RECEIPT_TONES = { passed: "good", failed: "bad" };

/** @param {ThreadState["receipts"][number]} receipt */
function receiptBadge({ outcome, is_stale: isStale }) {
  if (!outcome) return badge("accent", "Receipt on its way");
  if (isStale) return badge("neutral", "Receipt out of date");
  return badge(RECEIPT_TONES[outcome] ?? "warn", `Receipt: ${outcome}`);
}

/** @type {(thread: ThreadState, checkout: ThreadState["repos"][number]) => HTMLElement} */
function repositoryLine({ receipts, pulls, reviews }, { repo, branch }) {
  /** @param {{repo: string}} row */
  const isHere = (row) => row.repo.toLowerCase() === repo.toLowerCase();
  /** @param {ThreadState["pulls"][number]} pull */
  const link = (pull) =>
    box("", outsideLink(pull.url, `${dialect("Pull request")} ${pullNumber(pull)}`), " ", muted(pull.state));
  return box(
    "row line",
    h("strong", {}, repo),
    code(branch),
    receipts.filter(isHere).map(receiptBadge),
    [...pulls, ...reviews].filter(isHere).map(link),
  );
}

/** @param {ThreadState} thread */
export function summary(thread) {
  const facts = [
    capital(thread.surface),
    `${thread.agent} agent`,
    thread.workspace.state !== "none" && `workspace ${thread.workspace.state}`,
    `${dollars(thread.cost_micros / 1e6)} of model`,
    `${duration(thread.code_ms)} of code${thread.receipt_ms ? `, ${duration(thread.receipt_ms)} of it for receipts` : ""}`,
  ];
  return [
    thread.busy ? badge("accent", "Working") : badge("neutral", "Idle"),
    muted(facts.filter(Boolean).join(" · ")),
    thread.repos.map((checkout) => repositoryLine(thread, checkout)),
  ];
}

/** @param {ThreadState} thread */
export function turnActivity({ id, busy, progress }) {
  if (!busy) return null;
  /** @type {Values} */
  const marks = { complete: "passed", in_progress: "running", pending: "waiting" };
  const plan = (progress?.plan ?? []).map(({ title, status }) => h("li", {}, mark(marks[status]), title));
  const doing = box("grow", h("strong", {}, progress?.step ?? "Working"), " ", muted(progress?.detail));
  const stop = button("Stop", () => call("thread.stop", { thread: id }));
  return box(
    "activity",
    box("row", mark("running"), doing, stop),
    plan.length > 0 && h("ul", { class: "ticks" }, plan),
  );
}

/** @param {ThreadState} thread */
export function backgroundJobs({ id, jobs }) {
  const rows = jobs.map(({ job, title, ports }) =>
    h(
      "li",
      { class: "row" },
      box("grow", h("strong", {}, `Job ${job}`), " ", code(title)),
      ports.length > 0 && muted(`port ${ports.join(", ")}`),
      button(["Stop", unseen(` job ${job}`)], () => call("thread.stop_job", { thread: id, job })),
    ),
  );
  return rows.length > 0 && box("activity", h("ul", { class: "jobs", "aria-label": "Background jobs" }, rows));
}
