// The forms that connect Slack, the model and the forge. A saved key never comes back from the server.
import { call } from "./api.js";
import { box, code, fill, h, outsideLink, paragraph } from "./dom.js";
import { ask, field, form, input, select, textarea } from "./forms.js";
import { beginAppCreation } from "./github_app.js";
import { disclosure, listing, region, rowButton, toast } from "./ui.js";

/** @typedef {{name: string, label: string, hint?: Child, example?: string, optional?: boolean}} Variable */
/** @typedef {{known: Record<string, Connection>, changed: Reload}} Context */

const [KIND, TOKEN, APP_ID, APP_KEY] = [
  "THIMBLE_FORGE",
  "THIMBLE_FORGE_TOKEN",
  "THIMBLE_GITHUB_APP_ID",
  "THIMBLE_GITHUB_KEY",
];
const GOOGLE_KEY = "THIMBLE_GOOGLE_KEY";

/** @type {(context: Context, variable: Variable) => void} */
function askToRemove({ changed }, { name, label }) {
  const values = name === APP_KEY ? { [APP_KEY]: null, [APP_ID]: null } : { [name]: null };
  ask(
    `Remove the ${label.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase())}?`,
    { label: "Remove", style: "danger", run: () => call("connection.set", { values }), after: changed },
    paragraph("What depends on it stops working. It stays valid until you revoke it where it was made."),
  );
}

/** @type {(context: Context, variable: Variable) => HTMLElement} */
function variableField(context, variable) {
  const { name, label, hint, example, optional } = variable;
  const { value, secret, source } = context.known[name];
  if (source === "environment")
    return field(label, input(name, { value, disabled: true }), ["Set by ", code(name), " in the environment."]);
  if (!secret) return field(label, input(name, { value, placeholder: example, required: !optional }), hint);
  const attributes = { placeholder: value ?? example, required: !optional && !value, spellcheck: "false" };
  const control =
    name === APP_KEY || name === GOOGLE_KEY
      ? textarea(name, "", attributes)
      : input(name, { ...attributes, type: "password", autocomplete: "new-password" });
  const remove = value && rowButton("Remove", label, () => askToRemove(context, variable));
  return field(label, control, value ? "Saved. Type a new one to replace it." : hint, remove);
}

/** An empty key means "keep it"; `implied` is what the form's choice sets besides its fields.
 * @type {(context: Context, typed: Values, implied?: Record<string, string | null>) => Promise<unknown>} */
function save({ known }, typed, implied = {}) {
  const given = Object.entries(typed).filter(([name, value]) => known[name] && (value || !known[name].secret));
  const free = Object.entries(implied).filter(([name]) => known[name].source !== "environment");
  return call("connection.set", { values: Object.fromEntries([...given, ...free]) });
}

/** @type {(context: Context, main: Variable[], rare: Variable[], implied?: Record<string, string | null>) => Child} */
function variablesForm(context, main, rare, implied) {
  /** @param {Values} typed */
  const run = async (typed) => {
    await save(context, typed, implied);
    toast("Saved");
    await context.changed();
  };
  const fields = main.map((variable) => variableField(context, variable));
  return form({ label: "Save and test", run }, box("columns", fields), otherAddresses(context, rare));
}

/** @type {(context: Context, variables: Variable[]) => Child} */
function otherAddresses(context, variables) {
  const fields = variables.map((variable) => variableField(context, { ...variable, optional: true }));
  // Where a key is about to be sent must be in plain view.
  const open = variables.some(({ name }) => context.known[name].value);
  const more = variables.some(({ name }) => name === GOOGLE_KEY) ? ", extra headers or a cloud" : "";
  const title = `Use another address${more}`;
  return fields.length > 0 && Object.assign(disclosure(title, box("columns", fields)), { open });
}

/** @type {(draw: (context: Context) => Child | Promise<Child>) => (saved: () => unknown) => HTMLElement} */
const connectionRegion = (draw) => (saved) =>
  region(async (reload) => {
    const known = Object.fromEntries((await call("connection.list")).map((row) => [row.name, row]));
    const changed = async () => {
      await reload();
      saved();
    };
    return draw({ known, changed });
  });

async function slackInstructions() {
  const { link, manifest } = await call("slack.manifest");
  return [
    h(
      "ol",
      {},
      h("li", {}, outsideLink(link, "Create the Slack app"), ". Its manifest is filled in for you."),
      h("li", {}, "Under Basic Information, generate an app-level token with ", code("connections:write"), "."),
      h("li", {}, "Under OAuth & Permissions, install the app and copy its bot token."),
    ),
    disclosure("See the manifest", listing(manifest)),
  ];
}

export const slackConnection = connectionRegion(async (context) => [
  !context.known.SLACK_BOT_TOKEN.value && (await slackInstructions()),
  variablesForm(
    context,
    [
      { name: "SLACK_APP_TOKEN", label: "App-level token", example: "xapp-…" },
      { name: "SLACK_BOT_TOKEN", label: "Bot token", example: "xoxb-…" },
    ],
    [{ name: "THIMBLE_SLACK_API_URL", label: "Slack API address", example: "https://slack.com/api" }],
  ),
]);

export const modelConnection = connectionRegion((context) => {
  const hint = [code("anthropic/ID"), ", ", code("openai/ID"), ", or ", code("chat/ID"), " for any other server."];
  return variablesForm(
    context,
    [
      { name: "THIMBLE_MODEL", label: "Model", example: "anthropic/claude-opus-5-6", hint },
      { name: "THIMBLE_MODEL_KEY", label: "API key", optional: true, hint: "A local server may need none." },
    ],
    [
      {
        name: "THIMBLE_MODEL_URL",
        label: "Model address",
        hint: ["Its base URL, which mostly ends in ", code("/v1"), "."],
      },
      {
        name: "THIMBLE_MODEL_HEADERS",
        label: "Extra headers",
        example: "Name: value; Other: value",
        hint: "Kept like a key.",
      },
      { name: "THIMBLE_AWS_ACCESS_KEY_ID", label: "AWS access key ID", hint: "For Bedrock with signed requests." },
      { name: "THIMBLE_AWS_SECRET_ACCESS_KEY", label: "AWS secret access key" },
      { name: "THIMBLE_AWS_SESSION_TOKEN", label: "AWS session token", hint: "Only for temporary credentials." },
      { name: "THIMBLE_AWS_REGION", label: "AWS region", hint: "Only if the address does not name it." },
      { name: GOOGLE_KEY, label: "Google service account", hint: "For Vertex: the whole text of its JSON key file." },
    ],
  );
});

const ENTERPRISE = [
  { name: "THIMBLE_FORGE_URL", label: "GitHub address", example: "https://github.com", hint: "For Enterprise Server." },
  { name: "THIMBLE_FORGE_API_URL", label: "GitHub API address", hint: "Only if it is not in the usual place." },
];

/** @param {Context} context */
function newAppForm(context) {
  /** @param {Values} typed */
  const run = async (typed) => {
    await save(context, typed, context.known[KIND].value === "gitea" ? { [KIND]: null, [TOKEN]: null } : {});
    beginAppCreation(typed.organization);
  };
  return form(
    { label: "Create the App on GitHub", run },
    box("columns", field("Organisation", input("organization"), "Leave it empty for your personal account.")),
    otherAddresses(context, ENTERPRISE),
  );
}

/** @type {Record<string, {label: string, draw: (context: Context) => Child}>} */
const FORGE_WAYS = {
  create: { label: "A new GitHub App (recommended)", draw: newAppForm },
  app: {
    label: "An existing GitHub App",
    draw: (context) =>
      variablesForm(
        context,
        [
          { name: APP_ID, label: "App ID" },
          { name: APP_KEY, label: "Private key", hint: "The whole text of its .pem file." },
        ],
        ENTERPRISE,
        { [KIND]: null, [TOKEN]: null },
      ),
  },
  token: {
    label: "A GitHub token",
    draw: (context) =>
      variablesForm(
        context,
        [{ name: TOKEN, label: "Token", hint: "Fine-grained, with write access to contents and pull requests." }],
        ENTERPRISE,
        { [KIND]: null, [APP_ID]: null, [APP_KEY]: null },
      ),
  },
  gitea: {
    label: "Gitea",
    draw: (context) =>
      variablesForm(
        context,
        [
          { name: "THIMBLE_FORGE_URL", label: "Gitea address", example: "https://git.example.com" },
          { name: TOKEN, label: "Token", hint: "Of an account made for the bot." },
        ],
        [],
        { [KIND]: "gitea", [APP_ID]: null, [APP_KEY]: null, THIMBLE_FORGE_API_URL: null },
      ),
  },
};

/** @param {Context["known"]} known */
function forgeWay(known) {
  if (known[KIND].value === "gitea") return "gitea";
  if (known[APP_ID].value) return "app";
  return known[TOKEN].value ? "token" : "create";
}

/** What was saved for one kind of forge is not offered for the other, and goes when the other is saved.
 * @type {(context: Context, way: string) => Context} */
function contextFor(context, way) {
  if ((way === "gitea") === (context.known[KIND].value === "gitea")) return context;
  const known = { ...context.known };
  for (const name of [TOKEN, ...ENTERPRISE.map((variable) => variable.name)])
    if (known[name].source === "saved") known[name] = { ...known[name], value: null };
  return { ...context, known };
}

export const forgeConnection = connectionRegion((context) => {
  const chosen = box("stack");
  const draw = () => fill(chosen, FORGE_WAYS[way.value].draw(contextFor(context, way.value)));
  const labels = Object.fromEntries(Object.entries(FORGE_WAYS).map(([name, { label }]) => [name, label]));
  const way = select("way", labels, forgeWay(context.known), { change: draw });
  draw();
  return [box("columns", field("Connect with", way)), chosen];
});
