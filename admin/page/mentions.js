// Where Thimble looks for mentions on the forge, and the latest ones.
import { call } from "./api.js";
import { box, h, muted, outsideLink } from "./dom.js";
import { capital, dialect, moment } from "./format.js";
import { liveRegion } from "./live.js";
import { withNames } from "./names.js";
import { badge, card, empty, problemNote, table } from "./ui.js";

const SHOWN = 10;
/** @type {Record<string, string>} */
const REASONS = {
  off: "The setting forge_mentions is off.",
  "no forge": "It is granted by its URL.",
  "read only": "An answer needs a write grant.",
  "once opened": "Each is watched once a thread has opened it.",
};

/** @type {(watch: MentionWatch) => Child[]} */
const watchRow = ({ repo, agent, channel, state, polled_ms: polled, problem }) => [
  [h("strong", {}, repo), box("hint", `${agent} agent`), problem && problemNote(problem)],
  [badge(state === "watched" && !problem ? "good" : "neutral", capital(state)), box("hint", REASONS[state])],
  channel ? withNames(channel) : muted("None"),
  polled ? moment(polled) : muted("Not yet"),
];

/** @type {(mention: Mention) => Child[]} */
const mentionRow = ({ repo, author, url, at_ms: at, state, thread }) => [
  outsideLink(url, `${author} in ${repo}`),
  moment(at),
  capital(state),
  thread ? h("a", { href: `#/threads/${thread}` }, `Thread ${thread}`) : muted("None"),
];

export function mentionsCard() {
  const list = liveRegion(
    () => call("mentions.list", { limit: SHOWN }),
    ({ repositories, mentions }) => [
      table(["Repository", "State", "Mirrored in", "Last look"], repositories.map(watchRow), empty("None is granted")),
      mentions.length > 0 && table(["Mention", "When", "Outcome", "Thread"], mentions.map(mentionRow)),
    ],
  );
  const lead = dialect(
    "Whoever may write to a repository can ask for work with @thimble in an issue or a pull request.",
  );
  return card({ title: "Mentions on the forge", lead }, list);
}
