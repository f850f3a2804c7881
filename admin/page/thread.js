// One thread, followed live.
import { call, pause, problemOf } from "./api.js";
import { composer, sendOnce } from "./composer.js";
import { box, fill, h, outsideLink, paragraph } from "./dom.js";
import { dialect } from "./format.js";
import { ask } from "./forms.js";
import { longPoll } from "./live.js";
import { threadChanges } from "./thread_changes.js";
import { backgroundJobs, summary, turnActivity } from "./thread_status.js";
import { PAGE, Timeline } from "./timeline.js";
import { button, errorNote, linkButton, note, redraw, region } from "./ui.js";

const BETWEEN_UPDATES_MS = 250;
const RETRY_MS = 3000;
const NEAR_END_PX = 160;

/** Calls `update` with each new state until the person leaves.
 * @type {(thread: ThreadState, timeline: Timeline, signal: AbortSignal, update: (thread: ThreadState) => void, trouble: HTMLElement) => Promise<void>} */
async function follow(thread, timeline, signal, update, trouble) {
  let lost = false;
  while (!signal.aborted) {
    await pause(lost ? RETRY_MS : BETWEEN_UPDATES_MS);
    // No change is announced between a turn's last progress and the thread going idle.
    const seen = lost || (thread.busy && !thread.progress) ? undefined : thread.changes;
    try {
      thread = await longPoll("thread.get", { thread: thread.id, limit: PAGE, seen, after: timeline.after }, signal);
      await timeline.catchUp(thread);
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
    paragraph(dialect("Its messages in Slack, its branches and pull requests, and earlier backups remain.")),
  );
}

/** @type {(view: View, title: HTMLElement, about: HTMLElement, links: HTMLElement) => Promise<Child>} */
async function conversation({ path, session, signal }, title, about, links) {
  const first = await call("thread.get", { thread: path, limit: PAGE }, signal);
  const canTalk = first.surface === "playground" && session.may_configure;
  /** @type {(text: string, files?: StoredFile[]) => Promise<unknown>} */
  const send = async (text, files) => {
    await sendOnce({ thread: first.address, text, files });
    scrollTo(0, document.documentElement.scrollHeight);
  };
  const timeline = new Timeline(first, { signal, send: canTalk ? send : undefined }, (range) =>
    call("thread.get", { thread: first.id, limit: PAGE, ...range }, signal),
  );
  const earlier = button("Show earlier", () => timeline.loadEarlier().then(() => (earlier.hidden = !timeline.horizon)));
  earlier.hidden = !timeline.horizon;
  const [trouble, jobs, doing] = [box("outcome"), box("outcome"), box("outcome")];
  const changes = threadChanges(first.id, signal);
  const parts = [
    whenChanged(about, summary),
    whenChanged(jobs, backgroundJobs),
    whenChanged(doing, turnActivity),
    changes.update,
  ];
  /** @param {ThreadState} thread */
  const update = (thread) => parts.forEach((part) => part(thread));
  fill(title, first.title || `Thread ${first.id}`);
  fill(
    links,
    first.link && outsideLink(first.link, first.surface === "forge" ? "Open on the forge" : "Open in Slack", "button"),
    session.may_configure && linkButton(`#/history/${first.id}`, "History"),
    canTalk && linkButton("#/playground", "New thread"),
    session.may_configure && button("Delete", () => askToDelete(first.id)),
  );
  update(first);
  follow(first, timeline, signal, update, trouble);
  keepEndInView(timeline.element, first.busy || canTalk, signal);
  return [
    box("card stack", earlier, timeline.element, changes.element),
    box("dock", trouble, jobs, doing, canTalk && composer(`message:${first.id}`, send)),
  ];
}

/** @param {View} view whose path is the thread's number */
export function threadView(view) {
  const [title, about, links] = [h("h1", { tabindex: -1 }, "Thread"), box("row about"), box("row")];
  return [box("heading", box("grow", title, about), links), region(() => conversation(view, title, about, links))];
}
