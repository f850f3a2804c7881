import { call, pause } from "./api.js";
import { box, fill, h, muted } from "./dom.js";
import { capital, moment, personName } from "./format.js";
import { searchBox } from "./forms.js";
import { threadView } from "./thread.js";
import { badge, button, empty, errorNote, linkButton, pageHeading, redraw, region, table } from "./ui.js";

const PAGE = 50;
const MOST = 5000;
const REFRESH_MS = 3000;

/** @param {Thread} thread */
const threadRow = (thread) => [
  [
    h("a", { href: `#/threads/${thread.id}`, class: "title" }, thread.title || `Thread ${thread.id}`),
    box("hint", [capital(thread.surface), `${thread.agent} agent`, ...thread.repos].join(" · ")),
  ],
  personName(thread.requester, thread.requester_name),
  thread.busy ? badge("accent", "Working") : badge("neutral", "Idle"),
  muted(moment(thread.updated_ms)),
];

/** @param {View} view */
async function liveList({ session, signal }) {
  const [list, trouble] = [box("stack"), box("outcome")];
  const search = searchBox("Search the threads", "Search words, people, repositories", () => {
    limit = PAGE;
    refreshOrTell();
  });
  const none = () =>
    search.value.trim()
      ? empty("Nothing matches", muted("Try fewer words."))
      : empty(
          "No threads yet",
          muted("Mention Thimble in a Slack channel, and the thread appears here."),
          session.may_configure && linkButton("#/playground", "Try the playground"),
        );
  let limit = PAGE;
  let shown = "";
  const refresh = async () => {
    const words = search.value.trim();
    const threads = await call("thread.list", { limit, search: words }, signal);
    if (words !== search.value.trim()) return;
    const state = JSON.stringify([threads, limit, words]);
    fill(trouble);
    if (state === shown) return;
    shown = state;
    const more = threads.length === limit && limit < MOST && box("row centre", button("Show older", older));
    redraw(list, table(["Thread", "Started by", "State", ">Last active"], threads.map(threadRow), none()), more);
  };
  const refreshOrTell = () => refresh().catch((error) => fill(trouble, errorNote(error)));
  const older = () => {
    limit += PAGE;
    return refresh();
  };
  const follow = async () => {
    for (await pause(REFRESH_MS); !signal.aborted; await pause(REFRESH_MS)) if (!document.hidden) await refreshOrTell();
  };
  await refresh();
  follow();
  return [trouble, box("card stack", search, list)];
}

/** @param {View} view */
export function threadsPage(view) {
  if (view.path) return threadView(view);
  const lead = view.session.may_configure ? "Every conversation, as it happens." : "The conversations that you began.";
  return [pageHeading("Threads", lead), region(() => liveList(view))];
}
