// Schedules and alerts: the work that starts by itself.
import { call } from "./api.js";
import { box, code, h, muted, paragraph } from "./dom.js";
import { changer } from "./edits.js";
import { capital, dialect, dollars, moment } from "./format.js";
import { ask, field, input, select, tell, textarea } from "./forms.js";
import { liveRegion } from "./live.js";
import { named, pickOne } from "./names.js";
import { badge, button, card, empty, listing, pageHeading, problemNote, rowButton, table, toast } from "./ui.js";

/** @typedef {"schedule" | "alert"} Kind */

const FOLLOW_MS = 5000;
/** @type {Record<Automation["state"], Tone>} */
const TONES = { on: "good", paused: "warn", held: "warn", blocked: "bad" };
const accessLabels = () => ({ read: "Read only", write: dialect("Push and open pull requests") });
/** @type {Record<Kind, Partial<Automation>>} */
const FRESH = {
  schedule: { zone: Intl.DateTimeFormat().resolvedOptions().timeZone, budget_usd: 5 },
  alert: { per_hour: 5, budget_usd: 2 },
};

/** @type {Record<Kind, (known: Partial<Automation>) => Child>} */
const OWN_FIELDS = {
  schedule: ({ when, zone }) =>
    box(
      "columns",
      field("When", input("when", { required: true, value: when }), "Such as: every Monday at 09:00, or 0 9 * * 1"),
      field("Time zone", input("zone", { required: true, value: zone })),
    ),
  alert: ({ app, per_hour: most }) =>
    box(
      "columns",
      field("App", input("app", { required: true, value: app }), "Its id, or its name if it has posted lately."),
      field("Most in an hour", input("per_hour", { type: "number", min: 1, max: 100, required: true, value: most })),
    ),
};

/** Only what was filled in or changed is sent, so the rest keeps its default, or what another admin has given it.
 * @type {(kind: Kind, reload: Reload, present?: Automation) => unknown} */
function askFor(kind, reload, present) {
  const known = present ?? FRESH[kind];
  /** @type {Record<string, unknown>} */
  const drawn = { ...present, repos: present?.repos.join(", ") };
  /** @param {Values} typed */
  const run = (typed) => {
    const changed = Object.entries(typed).filter(([key, value]) => value !== String(drawn[key] ?? ""));
    const args = { name: present?.name, ...Object.fromEntries(changed) };
    return changer(reload)(`${kind}.${present ? "set" : "add"}`, args, { stated: kind });
  };
  const taskHint = kind === "alert" && "If it is empty: find the likely cause, and say what to change.";
  const budget = { type: "number", min: 0.01, step: 0.01, required: true, value: known.budget_usd };
  return ask(
    present ? `Change ${present.name}` : `New ${kind}`,
    { label: present ? "Save" : "Add", run, after: reload },
    !present && field("Name", input("name", { required: true, pattern: "[a-z0-9][a-z0-9\\-]*", maxlength: 64 })),
    field("Task", textarea("task", known.task ?? "", { required: kind === "schedule", rows: 3 }), taskHint),
    pickOne("Channel", "channel", "channels", "One that the bot is in.", known.channel),
    OWN_FIELDS[kind](known),
    field(
      "Repositories",
      input("repos", { value: known.repos?.join(", "), placeholder: "acme/shop" }),
      present ? "With commas between them." : "If it is empty: the channel's default, or the only one.",
    ),
    box(
      "columns",
      field("Rights", select("access", accessLabels(), known.access)),
      field("Budget for each run, in US dollars", input("budget_usd", budget)),
    ),
  );
}

/** @type {(run: AutomationRun) => HTMLElement} */
const runLink = ({ thread, started_ms: started }) => h("a", { href: `#/threads/${thread}` }, moment(started));

/** @type {(kind: Kind, name: string) => Promise<void>} */
async function showRuns(kind, name) {
  const { task, runs, next_runs: next } = await call(`${kind}.show`, { name });
  const rows = runs.map((run) => [runLink(run), capital(run.outcome), dollars(run.cost_micros / 1e6)]);
  tell(
    name,
    listing(task),
    Boolean(next?.length) && paragraph(`Next runs: ${next?.join(", ")}`),
    table(["Started", "Outcome", ">Cost"], rows, empty("It has not run yet")),
  );
}

/** @type {(kind: Kind, one: Automation, reload: Reload) => Child} */
function actions(kind, one, reload) {
  const { name, state } = one;
  const flip = state === "paused" ? "resume" : "pause";
  const start = async () => {
    await call("schedule.run", { name });
    toast(`${name} is starting in its channel`);
  };
  const question = { title: `Remove ${name}?`, label: "Remove", style: "danger", text: "A run that is going ends." };
  return [
    kind === "schedule" && state !== "paused" && rowButton("Run now", name, start),
    rowButton(capital(flip), name, () => call(`${kind}.${flip}`, { name }).then(reload)),
    rowButton("Show", name, () => showRuns(kind, name)),
    rowButton("Change", name, () => askFor(kind, reload, one)),
    rowButton("Remove", name, () => changer(reload)(`${kind}.remove`, { name }, question).then(reload)),
  ];
}

/** @type {(one: Automation) => Child} */
function whenCell({ when_in_full: when, zone, next_runs: next, app = "", per_hour: most, last_day: day }) {
  if (!day) return [capital(when ?? ""), box("hint", zone), box("hint", next?.[0] && `Next: ${next[0]}`)];
  const counts = `Last day: ${day.investigated} investigated, ${day.repeats} grouped, ${day.passed_over} passed over`;
  return [["Posts of ", code(app), `, up to ${most} an hour`], box("hint", counts)];
}

/** @type {(kind: Kind, one: Automation, reload: Reload) => Child[]} */
const row = (kind, one, reload) => [
  [
    box("row", h("strong", {}, one.name), badge(TONES[one.state], capital(one.state))),
    box("hint", named(one.channel)),
    one.problem && problemNote(one.problem),
  ],
  whenCell(one),
  [
    one.repos.join(", ") || muted("No repository"),
    box("hint", accessLabels()[one.access]),
    box("hint", `${dollars(one.budget_usd)} a run`),
  ],
  one.runs[0]
    ? [
        runLink(one.runs[0]),
        box("hint", capital(one.runs[0].outcome), Boolean(one.skipped) && `; ${one.skipped} skipped since`),
      ]
    : muted("Never"),
  box("row", actions(kind, one, reload)),
];

/** @type {(kind: Kind, lead: string, hint: string) => HTMLElement} */
function kindCard(kind, lead, hint) {
  /** @type {(all: Automation[], reload: Reload) => Child} */
  const draw = (all, reload) =>
    table(
      ["Name", "When", "Rights", "Last run", ""],
      all.map((one) => row(kind, one, reload)),
      empty(`No ${kind}s`, muted(hint)),
    );
  const list = liveRegion(() => call(`${kind}.list`), draw, FOLLOW_MS);
  const add = button(`New ${kind}`, () => askFor(kind, list.reload));
  return card({ title: `${capital(kind)}s`, lead, actions: add }, list);
}

export const schedulesPage = () => [
  pageHeading("Schedules and alerts", "Work that starts by itself, under its own name and with the rights given here."),
  kindCard(
    "schedule",
    "Each run is a new thread in its channel.",
    "Anyone can propose one in Slack, for an admin to accept.",
  ),
  kindCard(
    "alert",
    "An app's post starts an investigation in its thread. Repeats within a day are grouped.",
    "Name a channel and an app, such as Sentry.",
  ),
];
