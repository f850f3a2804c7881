import { call, invalid, sessionChanged } from "./api.js";
import { box, h, muted, paragraph } from "./dom.js";
import { showDraft } from "./drafts.js";
import { changer, rulesRegion } from "./edits.js";
import { ask, field, form, input, textarea } from "./forms.js";
import { grantsCard } from "./grants.js";
import { named, pickChannels, pickOne } from "./names.js";
import { skillsCard } from "./skills.js";
import { badge, button, card, empty, pageHeading, region, rowButton, table } from "./ui.js";

const DEFAULT = "default";

const showAgents = async () => location.assign("#/agents");

function askForAgent() {
  /** @param {Values} typed */
  const run = async ({ name }) => {
    const { version, document } = await call("rules.get");
    if (Object.hasOwn(document.agents, name)) throw invalid(`an agent is already named ${name}`, undefined, "name");
    await changer(showAgents, version)("agent.set", { name });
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

/** @type {(name: string, change: import("./edits.js").Changer) => Promise<void>} */
async function askToDelete(name, change) {
  const text = "Its grants go with it, and the default agent takes over its channels.";
  await change("agent.remove", { name }, { title: `Delete ${name}?`, label: "Delete", style: "danger", text });
  await showAgents();
}

/** @param {string} name */
const noSuchAgent = (name) => [
  empty("No such agent", muted(`The agent ${name} no longer exists, or never did.`)),
  showDraft(`agent:${name}`),
];

/** @type {(name: string, agent: Agent, change: import("./edits.js").Changer, after: Reload) => HTMLElement} */
function behaviourForm(name, { instructions, model, channels, allow_outsiders: outsiders }, change, after) {
  /** @type {Values} */
  const drawn = { instructions, model, channels: channels.join(" "), allow_outsiders: outsiders.join(" ") };
  /** @param {Values} typed */
  const run = async (typed) => {
    const changed = Object.entries(typed).filter(([key, value]) => value !== drawn[key].trim());
    if (typed.model && typed.model !== model) await call("agent.test_model", { model: typed.model });
    await change("agent.set", { name, ...Object.fromEntries(changed) });
  };
  const beside = name !== DEFAULT && button("Delete agent", () => askToDelete(name, change), "quiet");
  const example = "Keep changes small. Run the tests before you push.";
  return form(
    { label: "Save", run, after, beside, draft: `agent:${name}` },
    field("Instructions", textarea("instructions", instructions, { placeholder: example, rows: 5 })),
    field("Model", input("model", { value: model }), "Leave it empty for the connected model. Saving tests it."),
    box(
      "columns",
      pickChannels("Channels", "channels", channels, { hint: "Where its grants hold.", orAll: true }),
      pickChannels("Outsiders allowed in", "allow_outsiders", outsiders, {
        hint: "Those of its channels where guests and other organisations may see the code.",
      }),
    ),
  );
}

/** @param {string} name */
function behaviourCard(name) {
  const state = region(async (reload) => {
    const paused = (await call("agent.list")).some((other) => other.name === name && other.paused);
    const flip = () => call(paused ? "agent.resume" : "agent.pause", { agent: name }).then(reload);
    return box("row", paused && badge("warn", "Paused"), button(paused ? "Resume" : "Pause", flip));
  });
  const lead =
    name === DEFAULT
      ? "It answers wherever no other agent does, and uses repositories in the channels below."
      : "It answers in the channels below.";
  return card(
    { title: "Behaviour", lead, actions: state },
    rulesRegion(({ agents }, change, reload) =>
      Object.hasOwn(agents, name) ? behaviourForm(name, agents[name], change, reload) : noSuchAgent(name),
    ),
  );
}

function channelDefaultsCard() {
  const list = rulesRegion(({ channels }, change, reload) => {
    const rows = Object.entries(channels).map(([channel, { repo }]) => [
      named(channel),
      repo,
      rowButton("Remove", `the default ${repo}`, () => change("repo.default", { channel }).then(reload)),
    ]);
    const none = empty("No defaults", muted("With one grant, none is needed."));
    return table(["Channel", "Repository", ""], rows, none);
  });
  const add = () =>
    ask(
      "Set a channel's repository",
      { label: "Save", run: (typed) => list.change("repo.default", typed), after: list.reload },
      pickOne("Channel", "channel", "channels", "One that the bot is in."),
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
      ? [behaviourCard(name), grantsCard(name), skillsCard(name), channelDefaultsCard()]
      : noSuchAgent(name),
  ];
}

/** @param {View} view */
export function agentsPage({ path }) {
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
