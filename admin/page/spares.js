// The workspaces that are kept ready for new threads.
import { call } from "./api.js";
import { box, code, h, muted } from "./dom.js";
import { capital, size } from "./format.js";
import { liveRegion } from "./live.js";
import { badge, card, empty, problemNote, repositoryLink, rowButton, table } from "./ui.js";

/** A base in any other state is on its way. @type {Record<string, Tone>} */
const SETTLED = { ready: "good", failed: "bad" };

/** @type {(base: Base, reload: Reload) => Child[]} */
const baseRow = ({ host, repo, agent, state, step, commit, spares, size_mb: megabytes, problem }, reload) => [
  [
    h("strong", {}, repositoryLink(repo)),
    box("hint", `${agent} agent ${host === "local" ? "" : `on ${host} `}`, code(commit?.slice(0, 7) ?? "")),
    problem && problemNote(problem),
  ],
  [badge(SETTLED[state] ?? "accent", capital(state)), box("hint", step)],
  spares,
  size(megabytes * 1024 ** 2),
  rowButton("Rebuild", repo, () => call("spares.rebuild", { repo }).then(reload)),
];

/** @param {string} [only] one repository */
export function sparesCard(only) {
  const load = async () =>
    (await call("spares.list")).filter(({ repo }) => !only || repo.toLowerCase() === only.toLowerCase());
  const list = liveRegion(load, (bases, reload) => {
    const none = empty("None are kept", muted("Each thread checks out and sets up its repository itself."));
    const rows = bases.map((base) => baseRow(base, reload));
    return table(["Repository", "State", ">Copies", ">Size", ""], rows, none);
  });
  const lead = "Checked out and set up in advance, so that a new thread starts at once.";
  return Object.assign(card({ title: "Spare workspaces", lead }, list), { reload: list.reload });
}
