import { call, invalid, sessionChanged } from "./api.js";
import { box, code, h, muted, paragraph } from "./dom.js";
import { ask, field, form, input, textarea } from "./forms.js";
import { grantsCard } from "./grants.js";
import { repositoryPage } from "./page_repository.js";
import { skillsCard } from "./skills.js";
import { badge, button, card, empty, pageHeading, region, rowButton, table, toast } from "./ui.js";

const DEFAULT = "default";

function askForAgent() {
  /** @param {Values} typed */
  const run = async ({ name }) => {
    if (Object.hasOwn((await call("rules.export")).agents, name)) throw invalid(`an agent is already named ${name}`);
    await call("agent.set", { name });
    location.assign(`#/agents/${name}`);
  };
  const name = input("name", { required: true, pattern: "[a-z0-9][a-z0-9\\-]*", maxlength: 64 });
  ask("New agent", { label: "Create", run }, field("Name", name, "Lower-case letters, digits and hyphens."));
}

const askToPauseAll = () =>
  ask(
    "Pause every agent?",
    { label: "Pause all", style: "danger", run: () => call("agent.pause"), after: sessionChanged },
    paragraph("Running work stops at once, and new requests are refused. Files are kept."),
  );

/** @param {string} name */
const askToDelete = (name) =>
  ask(
    `Delete ${name}?`,
    {
      label: "Delete",
      style: "danger",
      run: () => call("agent.remove", { name }),
      after: () => location.assign("#/agents"),
    },
    paragraph("Its grants go with it, and the default agent takes over its channels."),
  );

/** @type {(name: string, agent: Agent) => HTMLElement} */
function behaviourCard(name, agent) {
  const state = region(async (reload) => {
    const paused = (await call("agent.list")).some((other) => other.name === name && other.paused);
    const flip = () => call(paused ? "agent.resume" : "agent.pause", { agent: name }).then(reload);
    return box("row", paused && badge("warn", "Paused"), button(paused ? "Resume" : "Pause", flip));
  });
  const run = (/** @type {Values} */ typed) => call("agent.set", { name, ...typed }).then(() => toast("Saved"));
  const lead =
    name === DEFAULT
      ? "It answers wherever no other agent does, and uses repositories in the channels below."
      : "It answers in the channels below.";
  const example = "Keep changes small. Run the tests before you push.";
  return card(
    { title: "Behaviour", lead, actions: state },
    form(
      { label: "Save", run, beside: name !== DEFAULT && button("Delete agent", () => askToDelete(name), "quiet") },
      field("Instructions", textarea("instructions", agent.instructions, { placeholder: example, rows: 5 })),
      field("Model", input("model", { value: agent.model }), "Leave it empty for the connected model."),
      box(
        "columns",
        field(
          "Channels",
          input("channels", { value: agent.channels.join(", ") }),
          "Where its grants hold: Slack channel IDs, with commas, or * for every internal channel.",
        ),
        field(
          "Outsiders allowed in",
          input("allow_outsiders", { value: agent.allow_outsiders.join(", ") }),
          "Those of its channels where guests and other organisations may see the code.",
        ),
      ),
    ),
  );
}

function channelDefaultsCard() {
  const list = region(async (reload) => {
    const rows = Object.entries((await call("rules.export")).channels).map(([channel, { repo }]) => [
      code(channel),
      repo,
      rowButton("Remove", channel, () => call("repo.default", { channel }).then(reload)),
    ]);
    return table(["Channel", "Repository", ""], rows, empty("No defaults", muted("With one grant, none is needed.")));
  });
  const add = () =>
    ask(
      "Set a channel's repository",
      { label: "Save", run: (typed) => call("repo.default", typed), after: list.reload },
      field(
        "Channel ID",
        input("channel", { required: true, placeholder: "C0123456789" }),
        "At the foot of its details in Slack.",
      ),
      field(
        "Repository",
        input("repo", { required: true, placeholder: "acme/shop" }),
        "Its agent still needs a grant.",
      ),
    );
  const lead = "The repository that a channel's threads start in, whichever agent answers.";
  return card({ title: "Channel defaults", lead, actions: button("Add a default", add) }, list);
}

/** @param {string} name */
async function agentView(name) {
  const { agents } = await call("rules.export");
  const tabs = Object.keys(agents).map((each) =>
    h("a", { href: `#/agents/${each}`, "aria-current": each === name && "page" }, each),
  );
  return [
    h("nav", { class: "tabs", "aria-label": "Agents" }, tabs),
    Object.hasOwn(agents, name)
      ? [behaviourCard(name, agents[name]), grantsCard(name), skillsCard(name), channelDefaultsCard()]
      : empty("No such agent", muted("It may have been deleted.")),
  ];
}

/** @param {View} view */
export function agentsPage({ path, signal }) {
  const repository = /^repository\/(.+)/.exec(path)?.[1];
  if (repository) return repositoryPage(repository, signal);
  return [
    pageHeading(
      "Agents",
      "Each has its own instructions, channels and repositories.",
      button("Pause all", askToPauseAll),
      button("New agent", askForAgent, "primary"),
    ),
    region(() => agentView(path || DEFAULT)),
  ];
}
