// One thread, followed live.
import { call, pause, problemOf } from "./api.js";
import { composer } from "./composer.js";
import { box, code, fill, h, muted, outsideLink, paragraph } from "./dom.js";
import { capital, dollars, duration } from "./format.js";
import { ask } from "./forms.js";
import { eventsOf } from "./thread_events.js";
import { badge, button, errorNote, linkButton, mark, note, redraw, region } from "./ui.js";

/** @typedef {import("./thread_events.js").ThreadEvent} ThreadEvent */

const PAGE = 100;
const BETWEEN_UPDATES_MS = 250;
const RETRY_MS = 3000;
const NEAR_END_PX = 160;

/** Events in order of time. Nodes stay as they are, so an update disturbs no selection, picture or open step. */
class Timeline {
  element = h("ol", { class: "timeline" });
  /** @type {Map<string, ThreadEvent & {node: HTMLElement}>} */
  #events = new Map();
  /** Before this time, events of some kind have not been loaded. 0 once all have been. */
  horizon = 0;

  /** @param {Record<string, ThreadEvent[]>} kinds each newest first
   * @param {string[] | null} cut of the oldest page so far: the kinds that were too large to fill it */
  add(kinds, cut) {
    if (cut) {
      const ends = Object.entries(kinds).map(([kind, events]) => events.at(cut.includes(kind) ? -1 : PAGE - 1));
      this.horizon = Math.max(...ends.map((event) => event?.at ?? 0));
    }
    for (const event of Object.values(kinds).flat()) this.#put(event);
    const shown = [...this.#events.values()]
      .filter((event) => event.at >= this.horizon)
      .sort((a, b) => a.at - b.at || a.key.localeCompare(b.key, "en", { numeric: true }));
    shown.forEach(({ node }, index) => {
      const there = this.element.children[index] ?? null;
      if (there !== node) this.element.insertBefore(node, there);
    });
  }

  /** @param {ThreadEvent} event */
  #put(event) {
    const known = this.#events.get(event.key);
    if (known && known.version === event.version) return;
    const node = event.draw();
    if (known?.node.querySelector("details[open]")) node.querySelector("details")?.setAttribute("open", "");
    known?.node.replaceWith(node);
    this.#events.set(event.key, { ...event, node });
  }
}

/** @param {ThreadState} thread */
function summary(thread) {
  return [
    thread.busy ? badge("accent", "Working") : badge("neutral", "Idle"),
    muted(
      [
        capital(thread.surface),
        `${thread.agent} agent`,
        thread.workspace.state !== "none" && `workspace ${thread.workspace.state}`,
        `${dollars(thread.cost_micros / 1e6)} of model`,
        `${duration(thread.code_ms)} of code`,
      ]
        .filter(Boolean)
        .join(" · "),
    ),
    thread.repos.map(({ repo, branch, pull_url: pull }) =>
      box("row line", h("strong", {}, repo), code(branch), pull && outsideLink(pull, "Pull request")),
    ),
  ];
}

/** @param {ThreadState} thread */
function activity({ id, busy, progress }) {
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

/** Calls `update` with each new state until the person leaves.
 * @type {(thread: ThreadState, signal: AbortSignal, update: (thread: ThreadState) => void, trouble: HTMLElement) => Promise<void>} */
async function follow(thread, signal, update, trouble) {
  let lost = false;
  while (!signal.aborted) {
    await pause(lost ? RETRY_MS : BETWEEN_UPDATES_MS);
    // No change is announced between a turn's last progress and the thread going idle.
    const seen = lost || (thread.busy && !thread.progress) ? undefined : thread.changes;
    try {
      thread = await call("thread.get", { thread: thread.id, limit: PAGE, seen }, signal);
      lost = false;
      fill(trouble);
      update(thread);
    } catch (error) {
      if (!lost) fill(trouble, errorNote(error));
      if (problemOf(error).code === "not_found") return;
      lost = true;
    }
  }
}

/** Redraws only what has changed, so that no button is replaced in the middle of a click.
 * @type {(element: HTMLElement, draw: (thread: ThreadState) => Child) => (thread: ThreadState) => void} */
function whenChanged(element, draw) {
  let shown = "";
  return (thread) => {
    const fresh = box("", draw(thread));
    const markup = fresh.innerHTML;
    if (markup !== shown) redraw(element, [...fresh.childNodes]);
    shown = markup;
  };
}

/** Keeps the end of the page in view as it grows, unless the person has scrolled away from it.
 * @type {(element: HTMLElement, startAtEnd: boolean, signal: AbortSignal) => void} */
function keepEndInView(element, startAtEnd, signal) {
  const root = document.documentElement;
  let height = 0;
  const observer = new ResizeObserver(() => {
    const wasAtEnd = height > 0 ? scrollY + innerHeight >= height - NEAR_END_PX : startAtEnd;
    height = root.scrollHeight;
    if (wasAtEnd && !element.querySelector("summary:focus")) scrollTo(0, height);
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/** @param {number} thread */
async function askToDelete(thread) {
  const { messages, posts, files, disk, unpushed_work: work } = await call("thread.holdings", { thread });
  const run = () => call("thread.delete", { thread, discard_work: work });
  const goes = [`Messages: ${messages}`, `Replies: ${posts}`, `Files: ${files}`, disk && "Its workspace's disk"];
  ask(
    "Delete this thread?",
    { label: "Delete", style: "danger", run, after: () => (location.hash = "#/threads") },
    paragraph("Thimble deletes these for good:"),
    h(
      "ul",
      {},
      goes.filter(Boolean).map((what) => h("li", {}, what)),
    ),
    work && note("bad", "It may hold work that was never pushed, which goes too."),
    paragraph("Its messages in Slack, its branches and pull requests, and earlier backups remain."),
  );
}

/** @type {(view: View, title: HTMLElement, about: HTMLElement, links: HTMLElement) => Promise<Child>} */
async function conversation({ path, session, signal }, title, about, links) {
  const first = await call("thread.get", { thread: path, limit: PAGE }, signal);
  const canTalk = first.surface === "playground" && session.may_configure;
  /** @type {(text: string, files?: StoredFile[]) => Promise<unknown>} */
  const send = async (text, files) => {
    await call("playground.send", { thread: first.address, text, files });
    scrollTo(0, document.documentElement.scrollHeight);
  };
  const context = { signal, send: canTalk ? send : undefined };
  const [timeline, trouble, doing] = [new Timeline(), box("outcome"), box("outcome")];
  const earlier = button("Show earlier", async () => {
    const page = await call("thread.get", { thread: first.id, limit: PAGE, before_ms: timeline.horizon + 1 });
    timeline.add(eventsOf(page, context), page.cut);
    earlier.hidden = !timeline.horizon;
  });
  const parts = [whenChanged(about, summary), whenChanged(doing, activity)];
  /** @param {ThreadState} thread */
  const update = (thread) => {
    timeline.add(eventsOf(thread, context), thread === first ? first.cut : null);
    parts.forEach((part) => part(thread));
    earlier.hidden = !timeline.horizon;
  };
  fill(title, first.title || `Thread ${first.id}`);
  fill(
    links,
    first.link && outsideLink(first.link, "Open in Slack", "button"),
    session.may_configure && linkButton(`#/history/${first.id}`, "History"),
    canTalk && linkButton("#/playground", "New thread"),
    session.may_configure && button("Delete", () => askToDelete(first.id)),
  );
  update(first);
  follow(first, signal, update, trouble);
  keepEndInView(timeline.element, first.busy || canTalk, signal);
  return [box("card stack", earlier, timeline.element), box("dock", trouble, doing, canTalk && composer(send))];
}

/** @param {View} view whose path is the thread's number */
export function threadView(view) {
  const [title, about, links] = [h("h1", { tabindex: -1 }, "Thread"), box("row about"), box("row")];
  return [box("heading", box("grow", title, about), links), region(() => conversation(view, title, about, links))];
}
