import { call } from "./api.js";
import { composer, sendOnce } from "./composer.js";
import { box, h, muted } from "./dom.js";
import { asChoices, select } from "./forms.js";
import { threadView } from "./thread.js";
import { button, pageHeading, region } from "./ui.js";

const IDEAS = {
  "What does this repository do?": "Reads the code. Needs a model.",
  "!test": "Installs it and runs its tests.",
  "!shot": "Starts its dev server and takes a screenshot.",
  help: "Lists what works without a model.",
};

async function newThread() {
  const agents = Object.keys((await call("rules.export")).agents);
  const agent = select("agent", asChoices(agents), "default", { "aria-label": "Agent", class: "compact" });
  /** @type {(text: string, files?: StoredFile[]) => Promise<void>} */
  const send = async (text, files) => {
    const { thread } = await sendOnce({ agent: agent.value, text, files });
    location.assign(`#/playground/${thread}`);
  };
  const ideas = Object.entries(IDEAS).map(([text, effect]) =>
    button([h("strong", {}, text), muted(effect)], () => send(text), "idea"),
  );
  return [
    composer("message:new", send, agents.length > 1 && agent),
    h("h2", {}, "Or start with one of these"),
    box("columns", ideas),
  ];
}

/** @param {View} view */
export const playgroundPage = (view) =>
  view.path
    ? threadView(view)
    : [
        pageHeading("Playground", "A real thread that needs no Slack. The same rules and budgets apply."),
        region(newThread),
      ];
