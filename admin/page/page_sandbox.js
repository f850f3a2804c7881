import { call } from "./api.js";
import { box, code, h, muted, paragraph } from "./dom.js";
import { capital, moment } from "./format.js";
import { ask, checkbox, field, input, toggle } from "./forms.js";
import { workspaceHostsCard } from "./hosts.js";
import { markdown } from "./markdown.js";
import { sandboxStatus } from "./sandbox_status.js";
import { settingsForm } from "./settings.js";
import { sparesCard } from "./spares.js";
import { badge, button, card, disclosure, empty, mark, pageHeading, region, rowButton, table } from "./ui.js";

const FOLLOW_MS = 1000;
const LIMITS = [
  "memory_mb",
  "cpu_percent",
  "max_processes",
  "disk_mb",
  "max_workspaces",
  "idle_sleep_s",
  "disk_keep_s",
];

/** @param {Verification} record */
function verificationResult({ repo, state, started_ms: started, thread, steps }) {
  const tone = state === "running" ? "accent" : state === "passed" ? "good" : "bad";
  return [
    box(
      "row",
      badge(tone, capital(state)),
      box("grow", h("strong", {}, repo), " ", muted(moment(started))),
      h("a", { href: `#/threads/${thread}` }, "See its thread"),
    ),
    h(
      "ul",
      { class: "ticks" },
      steps.map((step) =>
        h(
          "li",
          {},
          mark(step.state),
          box(
            "grow",
            step.title,
            step.state === "skipped" && muted(": it has no such recipe"),
            step.state === "failed" && markdown(step.detail),
          ),
        ),
      ),
    ),
  ];
}

/** @type {(signal: AbortSignal, ended: () => unknown) => HTMLElement} */
function verifyCard(signal, ended) {
  let running = false;
  const result = region(async (reload) => {
    const record = await call("sandbox.verification");
    if (running && record?.state !== "running") ended();
    running = record?.state === "running";
    if (running) setTimeout(() => signal.aborted || reload(), FOLLOW_MS);
    return record
      ? verificationResult(record)
      : empty("Not verified yet", muted("It takes as long as a first thread."));
  });
  const verify = () =>
    ask(
      "Verify the sandbox",
      { label: "Start", run: ({ repo }) => call("sandbox.verify", { repo: repo || undefined }), after: result.reload },
      field("Repository", input("repo"), "Leave it empty for the first one granted. This uses one coding session."),
    );
  const lead = "Proves the whole path on a granted repository, and records the result.";
  return card({ title: "Verification", lead, actions: button("Verify", verify) }, result);
}

async function lanesTable() {
  const rows = (await call("network.list")).lanes.map(({ lane, on, hosts }) => [
    h("strong", {}, lane),
    hosts.length > 0 ? box("row", hosts.map(code)) : muted("None recorded by an install"),
    toggle(`Allow ${lane}`, on, (state) => call("network.lane", { lane, state: state ? "on" : "off" })),
  ]);
  return table(["Lane", "Hosts", ">Allowed"], rows);
}

/** @param {Reload} after */
const askForHost = (after) =>
  ask(
    "Allow a host",
    {
      label: "Allow",
      run: ({ host, internal, address }) =>
        call("network.allow", { host, internal: Boolean(internal), address: address || undefined }),
      after,
    },
    paragraph("Code in every workspace will be able to send it anything that it can read."),
    field("Host", input("host", { required: true, placeholder: "pkg.example.com" }), "Port 443, unless you add one."),
    checkbox("internal", "It is on a private network"),
    disclosure("Pin its address", field("IP address", input("address"), "Used instead of looking the name up.")),
  );

function hostsCard() {
  const list = region(async (reload) => {
    const rows = (await call("network.list")).hosts.map(({ host, port, internal, address }) => [
      code(`${host}:${port}`),
      [internal ? "Private" : "Public", address && muted(` at ${address}`)],
      rowButton("Remove", host, () => call("network.remove", { host: `${host}:${port}` }).then(reload)),
    ]);
    const none = empty("No other hosts", muted("When a command is blocked, its thread offers admins an Allow button."));
    return table(["Host", "Network", ""], rows, none);
  });
  const actions = button("Allow a host", () => askForHost(list.reload));
  const lead = "Workspaces reach nothing but the lanes and these.";
  return card({ title: "Other allowed hosts", lead, actions }, list);
}

/** @param {View} view */
export function sandboxPage({ signal }) {
  const lanes = region(lanesTable);
  const verification = verifyCard(signal, () => status.reload());
  const spares = sparesCard(signal);
  const whenOn = Object.assign(box("stack", verification, spares), { hidden: true });
  const changed = () => Promise.all([lanes.reload(), spares.reload()]);
  const status = sandboxStatus(changed, (sandbox) => (whenOn.hidden = sandbox.code !== "on"));
  return [
    pageHeading("Coding sandbox", "Where agents install, test and run code, cut off from this machine and its keys."),
    box("card", status),
    workspaceHostsCard(signal),
    whenOn,
    card({ title: "Package lanes", lead: "The registries that this machine's package clients use." }, lanes),
    hostsCard(),
    card({ title: "Limits", lead: "What workspaces may use, and how long they last." }, settingsForm(LIMITS)),
  ];
}
