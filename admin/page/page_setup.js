// The checklist. A step is done when its live test passes, so it cannot go stale.
import { call } from "./api.js";
import { tester } from "./checks.js";
import { forgeConnection, modelConnection, slackConnection } from "./connections.js";
import { box, fill, h, icon, muted, paragraph } from "./dom.js";
import { changer } from "./edits.js";
import { field, form, select } from "./forms.js";
import { addGrant, grantFields } from "./grants.js";
import { callOutside } from "./live.js";
import { memberField } from "./page_people.js";
import { sandboxStatus } from "./sandbox_status.js";
import { button, copyable, linkButton, mark, note, pageHeading, problemNote, region } from "./ui.js";

/** @type {{check: string, title: string, lead: string, draw: (changed: Reload, signal: AbortSignal) => Child}[]} */
const STEPS = [
  { check: "slack", title: "Connect Slack", lead: "Create the app from its manifest.", draw: slackConnection },
  {
    check: "owner",
    title: "Add your Slack account",
    lead: "So that you can sign in and approve things from Slack.",
    draw: (changed) =>
      form(
        {
          label: "Make me an owner",
          run: ({ person }) =>
            changer(changed)("people.add", { person, role: "owner" }, { stated: "role" }).then(changed),
        },
        box("columns", memberField()),
      ),
  },
  {
    check: "forge",
    title: "Connect GitHub, GitLab or Gitea",
    lead: "For pull or merge requests.",
    draw: forgeConnection,
  },
  { check: "model", title: "Choose a model", lead: "Anthropic, OpenAI or your own server.", draw: modelConnection },
  {
    check: "grant",
    title: "Grant a repository",
    lead: "An agent sees exactly what it is granted.",
    draw: (changed) =>
      form(
        { label: "Grant", run: (typed) => addGrant(changer(changed), "default", typed).then(changed) },
        grantFields(),
      ),
  },
  {
    check: "sandbox",
    title: "Switch on the coding sandbox",
    lead: "For installs, tests, dev servers and screenshots.",
    draw: (changed) => sandboxStatus(changed),
  },
  {
    check: "invite",
    title: "Choose a channel",
    lead: "Code is shown only in the channels that you name.",
    draw: (changed, signal) => [
      paragraph("Type this in the Slack channel where your team will work with Thimble."),
      copyable("/invite @thimble"),
      region((reload) => channelForm(reload, changed, signal)),
    ],
  },
];

/** @type {(reload: Reload, changed: Reload, signal: AbortSignal) => Promise<Child>} */
async function channelForm(reload, changed, signal) {
  const joined = (await callOutside("slack.channels", {}, signal)).filter(({ shared }) => !shared);
  const again = button("Look again", reload, "quiet");
  if (joined.length === 0) return box("row", muted("The bot is in no internal channel yet."), again);
  const run = async (/** @type {Values} */ { channel }) => {
    const { version, document } = await call("rules.get");
    const channels = [...new Set([...document.agents.default.channels, channel])];
    await changer(changed, version)("agent.set", { name: "default", channels }, { stated: "channel" });
    await changed();
  };
  const names = Object.fromEntries(joined.map(({ id, name }) => [id, `#${name}`]));
  const hint = "Everyone in it can use the granted repositories, there and by direct message.";
  return form(
    { label: "Name this channel", run, beside: again },
    box("columns", field("Channel", select("channel", names, joined[0].id), hint)),
  );
}

/** @type {(step: (typeof STEPS)[number], index: number, signal: AbortSignal, tested: () => void) => {element: HTMLDetailsElement, test: (asked?: boolean) => Promise<void>, passed: () => boolean}} */
function stepItem(step, index, signal, tested) {
  const [state, detail, outcome, body] = [box("state"), box("muted", step.lead), box("outcome"), box("stack")];
  let passed = false;
  const test = tester(step.check, signal, (result, asked) => {
    fill(outcome, result?.problem && (asked || !result.untouched) && problemNote(result.problem));
    if (!result) return fill(state, mark("running"));
    passed = result.ok;
    fill(state, mark(passed ? "passed" : result.untouched ? "waiting" : "failed", index + 1));
    fill(detail, result.detail ?? step.lead);
  });
  // It does not wait for the test, so that a form can be sent again while a wrong address hangs.
  const changed = async () => void test().then(tested);
  const element = h(
    "details",
    { class: "task", name: "setup" },
    h("summary", {}, state, box("grow", h("strong", {}, step.title), detail), icon("chevron")),
    box(
      "stack inside",
      body,
      outcome,
      box(
        "row test",
        button("Test this step", () => test(true).then(tested)),
      ),
    ),
  );
  // Drawn when it opens, so that it knows what the steps before it did.
  element.addEventListener("toggle", () => fill(body, element.open && step.draw(changed, signal)));
  return { element, test, passed: () => passed };
}

/** @param {View} view */
export function setupPage({ signal }) {
  const bar = h("progress", { max: STEPS.length, value: 0, "aria-label": "Steps done" });
  const tally = h("span", { class: "muted", role: "status" }, "Testing…");
  const finished = box("outcome");
  const advance = () => {
    const next = items.find((item) => !item.passed());
    const open = items.find((item) => item.element.open);
    bar.value = items.filter((item) => item.passed()).length;
    fill(tally, `${bar.value} of ${STEPS.length} done`);
    const ready = box("grow", h("strong", {}, "Thimble is ready."), " Mention it in Slack, or try it here first.");
    fill(finished, !next && note("good", box("row", ready, linkButton("#/playground", "Open the playground"))));
    if (open && !open.passed()) return;
    if (open) open.element.open = false;
    if (next) next.element.open = true;
    if (open) (next ?? open).element.querySelector("summary")?.focus();
  };
  const items = STEPS.map((step, index) => stepItem(step, index, signal, advance));
  const testAll = () => Promise.all(items.map((item) => item.test(false))).then(advance);
  testAll();
  return [
    pageHeading("Set up Thimble", "About ten minutes. Each step is tested live.", button("Test all", testAll)),
    finished,
    box(
      "card flush",
      box("tally", bar, tally),
      items.map((item) => item.element),
    ),
  ];
}
