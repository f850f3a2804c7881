// The machines that hold workspaces, and their load.
import { call } from "./api.js";
import { box, h, muted, paragraph } from "./dom.js";
import { capital, moment } from "./format.js";
import { ask } from "./forms.js";
import { liveRegion } from "./live.js";
import { badge, card, problemNote, rowButton, table } from "./ui.js";

const FOLLOW_MS = 3000;
/** @type {Record<WorkspaceHost["state"], Tone>} */
const TONES = { ready: "good", draining: "warn", off: "neutral", away: "bad", unusable: "bad" };

/** @param {number | null} megabytes */
const amount = (megabytes) => (megabytes === null ? muted("–") : `${(megabytes / 1024).toFixed(1)} GiB`);

/** @param {WorkspaceHost} host */
function remark({ state, disks, seen_ms: seen }) {
  if (state === "away") return ["Since ", moment(seen)];
  if (state === "off") return "No code runs here";
  return state === "draining" && (disks > 0 ? "Threads are moving" : "Empty");
}

/** @type {(host: string, after: Reload) => unknown} */
const askToForget = (host, after) =>
  ask(
    `Forget ${host}?`,
    { label: "Forget", run: () => call("hosts.forget", { host }), after },
    paragraph("Its threads stop waiting for it, and go on from their last push or saved work."),
    paragraph("Nothing on it is deleted. If it ever joins again, their unpushed work is offered to them."),
  );

/** @type {(host: WorkspaceHost, reload: Reload) => Child} */
function action({ name: host, state, draining }, reload) {
  if (state === "away") return rowButton("Forget", host, () => askToForget(host, reload));
  if (draining) return rowButton("Undrain", host, () => call("hosts.undrain", { host }).then(reload));
  return state !== "off" && rowButton("Drain", host, () => call("hosts.drain", { host }).then(reload));
}

/** @type {(host: WorkspaceHost, reload: Reload) => Child[]} */
const hostRow = (host, reload) => [
  [
    h("strong", {}, host.name),
    box("hint", host.name === "local" ? "This machine" : host.version && `Version ${host.version}`),
    host.problem && problemNote(host.problem),
  ],
  [badge(TONES[host.state], capital(host.state)), box("hint", remark(host))],
  host.capacity === null ? String(host.awake) : `${host.awake} of ${host.capacity}`,
  [String(host.disks), host.stranded > 0 && box("hint", `${host.stranded} left behind`)],
  host.load_percent === null ? muted("–") : `${host.load_percent}%`,
  amount(host.free_memory_mb),
  amount(host.free_disk_mb),
  action(host, reload),
];

/** Hidden while this machine is the only host, since the sandbox's status then says it all. */
export function workspaceHostsCard() {
  /** @type {(hosts: WorkspaceHost[], reload: Reload) => Child} */
  const draw = (hosts, reload) => {
    shown.hidden = hosts.length === 1 && !hosts[0].draining;
    const rows = hosts.map((host) => hostRow(host, reload));
    return table(["Host", "State", ">Awake", ">Disks", ">Load", ">Free memory", ">Free disk", ""], rows);
  };
  const list = liveRegion(() => call("hosts.list"), draw, FOLLOW_MS);
  const shown = card({ title: "Workspace hosts", lead: "The machines on which threads run code." }, list);
  shown.hidden = true;
  return shown;
}
