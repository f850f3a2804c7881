import { call } from "./api.js";
import { code, paragraph } from "./dom.js";
import { capital } from "./format.js";
import { ask, tell } from "./forms.js";
import { settingsForm } from "./settings.js";
import { button, card, copyable, pageHeading, region } from "./ui.js";

/** Any other area goes by its own name. @type {Values} */
const TITLES = {
  admin: "This page",
  budgets: "Budgets and history",
  model: "Model and turns",
  scratch: "Standard tier",
  spares: "Spare workspaces",
};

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
    const all = await call("config.list");
    return [...new Set(all.map((setting) => setting.area))].map((area) => {
      const keys = all.filter((setting) => setting.area === area).map((setting) => setting.key);
      return card({ title: TITLES[area] ?? capital(area) }, settingsForm(keys));
    });
  }),
  card({
    title: "Metrics",
    lead: ["Prometheus reads ", code("/metrics"), ". Beyond this machine, it needs a bearer token."],
    actions: button("Make a token", askForMetricsToken),
  }),
];
