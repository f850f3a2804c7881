// The coding sandbox's status, with its one next action.
import { call } from "./api.js";
import { box, fill, h, paragraph } from "./dom.js";
import { count } from "./format.js";
import { ask, checkbox } from "./forms.js";
import { button, copyable, errorNote, linkButton, note, problemNote, redraw, region } from "./ui.js";

/** @typedef {(route: SandboxRoute, args?: object) => Promise<void>} Act */
/** @typedef {{tone: Tone, explanation: Child, next?: Child}} Advice without `next`, it is to check again */

/** @type {(sandbox: Sandbox, act: Act) => void} */
const askToRequest = (sandbox, act) =>
  ask(
    "Request the coding sandbox",
    { label: "Send request", run: () => act("sandbox.request") },
    paragraph(sandbox.install_involves),
    paragraph("It stays off until an admin enables it."),
  );

/** @type {(act: Act) => void} */
const askToEnable = (act) =>
  ask(
    "Enable the coding sandbox",
    { label: "Enable", run: ({ ready }) => act("sandbox.enable", { confirm_ready: Boolean(ready) }) },
    paragraph(
      "Agents will run code from the granted repositories on this machine, in isolation, and push branches that may " +
        "start those repositories' CI. Threads that have already begun stay in the standard tier.",
    ),
    checkbox("ready", "The granted repositories and their CI are ready for this.", { required: true }),
  );

const grantLink = () => linkButton("#/agents", "Grant a repository", "primary");

/** @type {Record<Sandbox["code"], (sandbox: Sandbox, act: Act) => Advice>} */
const ADVICE = {
  unsupported: ({ problem }) => ({
    tone: "bad",
    explanation: [paragraph("Code cannot be isolated here, so Thimble runs none."), problem && problemNote(problem)],
  }),
  redeploy_required: () => ({
    tone: "warn",
    explanation: [
      paragraph("It has been requested. The operator runs this on the machine, as root:"),
      copyable("thimble sandbox install"),
    ],
  }),
  not_installed: (sandbox, act) => ({
    tone: "neutral",
    explanation: paragraph("Agents can read code and make small changes. To install, test and see it, they need this."),
    next: button("Request", () => askToRequest(sandbox, act), "primary"),
  }),
  setup_required: () => ({
    tone: "warn",
    explanation: paragraph(
      "No grant is usable: the last one was revoked, or ",
      h("a", { href: "#/connections" }, "the forge's connection"),
      " has gone.",
    ),
    next: grantLink(),
  }),
  on: () => ({
    tone: "good",
    explanation: paragraph("Each new thread gets an isolated workspace of its own."),
    next: linkButton("#/playground", "Start a thread", "primary"),
  }),
  off: ({ usable_grant: usable }, act) => ({
    tone: "neutral",
    explanation: paragraph(usable ? "It is ready for an admin to enable." : "Enabling it needs a granted repository."),
    next: usable ? button("Enable", () => askToEnable(act), "primary") : grantLink(),
  }),
};

/** @param {Sandbox} sandbox */
function facts({ awake, queued, limits, watchdog_reason: reason, sessions_this_month: used, session_cap: cap }) {
  const all = {
    "Workspaces awake": count(awake),
    "Threads queued": count(queued),
    "Sessions this month": cap ? `${count(used)} of ${count(cap)}` : count(used),
    "Limits kept by": limits,
  };
  const pairs = Object.entries(all).map(([name, value]) => box("fact", h("dt", {}, name), h("dd", {}, value)));
  return [h("dl", { class: "facts" }, pairs), reason && note("warn", `There is no cgroup to keep limits: ${reason}`)];
}

/** @type {(changed: () => unknown, shown?: (sandbox: Sandbox) => void) => ReturnType<typeof region>} */
export function sandboxStatus(changed, shown) {
  const panel = box("stack");
  const checked = h("div", { class: "outcome", role: "status" });
  /** @type {Act} */
  const act = async (route, args) => {
    draw(await call(route, args));
    fill(checked);
    changed();
  };
  // A check that fails says nothing new about the machine, so the status stays as it was.
  const check = () =>
    act("sandbox.check").then(
      () => fill(checked, box("hint", `Checked at ${new Date().toLocaleTimeString()}.`)),
      (error) => fill(checked, errorNote(error), box("hint", "The status above is the last one that was confirmed.")),
    );
  /** @param {Sandbox} sandbox */
  const draw = (sandbox) => {
    const { tone, explanation, next } = ADVICE[sandbox.code](sandbox, act);
    redraw(
      panel,
      h("div", { class: `status ${tone}`, role: "status", "aria-label": "Sandbox status" }, sandbox.status),
      explanation,
      sandbox.landlock_problem && problemNote(sandbox.landlock_problem, "warn"),
      box(
        "row",
        next,
        button("Check again", check, next ? "" : "primary"),
        sandbox.requested && button("Cancel request", () => act("sandbox.cancel")),
        sandbox.enabled && button("Disable", () => act("sandbox.disable")),
      ),
      checked,
      sandbox.installed && sandbox.enabled && facts(sandbox),
    );
    shown?.(sandbox);
  };
  return region(async () => {
    draw(await call("sandbox.status"));
    return panel;
  });
}
