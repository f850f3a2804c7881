import { isUntouched, runCheck } from "./checks.js";
import { forgeConnection, modelConnection, slackConnection } from "./connections.js";
import { box, fill } from "./dom.js";
import { badge, button, card, note, pageHeading, problemNote } from "./ui.js";

const SERVICES = [
  { check: "slack", title: "Slack", lead: "Where your team talks to Thimble.", draw: slackConnection },
  { check: "model", title: "Model", lead: "What agents think with, unless one names its own.", draw: modelConnection },
  { check: "forge", title: "Forge", lead: "Where repositories and pull requests live.", draw: forgeConnection },
];

/** @param {(typeof SERVICES)[number]} service */
function serviceCard({ check, title, lead, draw }) {
  const state = box("row");
  const outcome = box("outcome");
  outcome.role = "status";
  const test = async (asked = false) => {
    fill(state, badge("neutral", "Testing"));
    const result = await runCheck(check, asked);
    if (result.ok) fill(state, badge("good", "Connected"));
    else fill(state, isUntouched(result) ? badge("neutral", "Not connected") : badge("bad", "Failing"));
    fill(outcome, result.ok && note("good", result.detail));
    if (result.problem && !isUntouched(result)) fill(outcome, problemNote(result.problem));
  };
  test();
  return card(
    { title, lead, actions: [state, button("Test", () => test(true))] },
    outcome,
    draw(() => test()),
  );
}

export const connectionsPage = () => [
  pageHeading("Connections", "Keys stay on this machine. They are never shown again, and never enter a workspace."),
  SERVICES.map(serviceCard),
];
