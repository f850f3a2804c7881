import { call } from "./api.js";
import { box, h, muted } from "./dom.js";
import { capital, moment } from "./format.js";
import { ask, field, input } from "./forms.js";
import { workspaceHostsCard } from "./hosts.js";
import { liveRegion } from "./live.js";
import { markdown } from "./markdown.js";
import { networkCards } from "./network.js";
import { sandboxStatus } from "./sandbox_status.js";
import { settingsForm } from "./settings.js";
import { sparesCard } from "./spares.js";
import { badge, button, card, empty, mark, pageHeading } from "./ui.js";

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
            step.state === "failed" && markdown(step.markdown, step.detail),
          ),
        ),
      ),
    ),
  ];
}

/** @param {() => unknown} ended */
function verifyCard(ended) {
  let running = false;
  const load = () => call("sandbox.verification");
  const result = liveRegion(load, (record) => {
    if (running && record?.state !== "running") ended();
    running = record?.state === "running";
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

export function sandboxPage() {
  const network = networkCards();
  const verification = verifyCard(() => status.reload());
  const spares = sparesCard();
  const whenOn = Object.assign(box("stack", verification, spares), { hidden: true });
  const changed = () => Promise.all([network.reload(), spares.reload()]);
  const status = sandboxStatus(changed, (sandbox) => (whenOn.hidden = sandbox.code !== "on"));
  return [
    pageHeading("Coding sandbox", "Where agents install, test and run code, cut off from this machine and its keys."),
    box("card", status),
    workspaceHostsCard(),
    whenOn,
    network.cards,
    card({ title: "Limits", lead: "What workspaces may use, and how long they last." }, settingsForm(LIMITS)),
  ];
}
