import { tester } from "./checks.js";
import { forgeConnection, modelConnection, slackConnection } from "./connections.js";
import { box, fill } from "./dom.js";
import { badge, button, card, note, pageHeading, problemNote } from "./ui.js";

const SERVICES = [
  { check: "slack", title: "Slack", lead: "Where your team talks to Thimble.", draw: slackConnection },
  { check: "model", title: "Model", lead: "What agents think with, unless one names its own.", draw: modelConnection },
  {
    check: "forge",
    title: "Forge",
    lead: "Where the repositories live, and where changes are reviewed.",
    draw: forgeConnection,
  },
];

/** @type {(check: string, result: Check | null) => HTMLElement} */
function stateBadge(check, result) {
  if (!result) return badge("neutral", "Testing");
  if (result.ok) return badge("good", "Connected");
  // A forge's address outlasts the removal of its credential.
  const absent = result.untouched || (check === "forge" && result.problem?.code === "not_configured");
  return absent ? badge("neutral", "Not connected") : badge("bad", "Failing");
}

/** @type {(service: (typeof SERVICES)[number], signal: AbortSignal) => HTMLElement} */
function serviceCard({ check, title, lead, draw }, signal) {
  const state = box("row");
  const outcome = box("outcome");
  outcome.role = "status";
  const test = tester(check, signal, (result, asked) => {
    fill(state, stateBadge(check, result));
    fill(outcome, result?.ok && note("good", result.detail));
    if (result?.problem && (asked || !result.untouched)) fill(outcome, problemNote(result.problem));
  });
  test();
  // The form can be taller than the window, and the result appears above it.
  const saved = () => {
    state.scrollIntoView({ block: "center" });
    return test();
  };
  return card({ title, lead, actions: [state, button("Test", () => test(true))] }, outcome, draw(saved));
}

/** @param {View} view */
export const connectionsPage = ({ signal }) => [
  pageHeading("Connections", "Keys stay on this machine. They are never shown again, and never enter a workspace."),
  SERVICES.map((service) => serviceCard(service, signal)),
];
