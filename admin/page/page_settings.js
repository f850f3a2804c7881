import { call } from "./api.js";
import { code, paragraph } from "./dom.js";
import { ask, tell } from "./forms.js";
import { settingsForm } from "./settings.js";
import { button, card, copyable, pageHeading, region } from "./ui.js";

/** A setting goes in the first group that matches its key. @type {[string, RegExp][]} */
const GROUPS = [
  ["This page", /^(public_url|sign_in_|history_)/],
  ["Budgets", /^session_cap|_budget_/],
  ["Model and turns", /^(model|turn)_/],
  ["Slack", /^(slack|allow)_/],
  ["Git", /^git_|^max_(file|push|saved_work)_/],
  ["Commands", /^command_|_wait_s$/],
  ["Workspaces", /./],
];

function askForMetricsToken() {
  let token = "";
  ask(
    "Make a metrics token",
    {
      label: "Make token",
      run: async () => ({ token } = await call("metrics.token")),
      after: () => tell("Your metrics token", paragraph("It is shown only this once."), copyable(token)),
    },
    paragraph("It can read the metrics and nothing else. Any earlier token stops working."),
  );
}

export const settingsPage = () => [
  pageHeading("Settings", "Each change takes effect at once, as a new version of the rules."),
  region(async () => {
    const keys = (await call("config.list")).map((setting) => setting.key);
    return GROUPS.map((group) => {
      const own = keys.filter((key) => GROUPS.find(([, pattern]) => pattern.test(key)) === group);
      return card({ title: group[0] }, settingsForm(own));
    });
  }),
  card({
    title: "Metrics",
    lead: ["Prometheus reads ", code("/metrics"), ". Beyond this machine, it needs a bearer token."],
    actions: button("Make a token", askForMetricsToken),
  }),
];
