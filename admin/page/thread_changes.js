// All that a thread has changed in each of its repositories, pushed or not.
import { call } from "./api.js";
import { diff } from "./diff.js";
import { box, code, h, muted } from "./dom.js";
import { button, disclosure, problemNote, region } from "./ui.js";

/** @type {(thread: number, part: RepoDiff) => Child} */
function diffPart(thread, { repo, diff: text, next_offset: offset, problem }) {
  const more = button("Show more", async () => {
    const [next] = await call("thread.diff", { thread, repo, offset });
    more.replaceWith(box("stack", diffPart(thread, next)));
  });
  return [
    problem && problemNote(problem, "warn"),
    (text || !problem) && diff(text.trimEnd() || "No differences."),
    offset > 0 && more,
  ];
}

/** @type {(thread: number, changes: RepoDiff) => Child} */
const repositoryChanges = (thread, changes) => [
  box("row", h("strong", {}, changes.repo), code(changes.branch), muted("against"), code(changes.base)),
  diffPart(thread, changes),
];

/** It loads only while it is open, since that may start the workspace: on opening, and when a turn ends.
 * @type {(thread: number, signal: AbortSignal) => {element: HTMLElement, update: (thread: ThreadState) => void}} */
export function threadChanges(thread, signal) {
  const element = disclosure("All changes");
  element.classList.add("thread-changes");
  const content = region(async (reload) => {
    if (!element.hasAttribute("open")) return box("hint", "Comparing…");
    const all = await call("thread.diff", { thread }, signal);
    return [all.map((changes) => repositoryChanges(thread, changes)), box("row", button("Compare again", reload))];
  });
  element.lastElementChild?.append(content);
  element.addEventListener("toggle", content.reload);
  let wasBusy = false;
  /** @param {ThreadState} state */
  const update = ({ repos, busy }) => {
    element.hidden = repos.length === 0;
    if (wasBusy && !busy) content.reload();
    wasBusy = busy;
  };
  return { element, update };
}
