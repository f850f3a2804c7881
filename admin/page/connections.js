// The forms that connect Slack, the model and the forge.
import { call } from "./api.js";
import { connectionForm, connectionRegion, storedCredential } from "./connection_form.js";
import { box, code, fill, h, outsideLink } from "./dom.js";
import { field, input, select } from "./forms.js";
import { beginAppCreation } from "./github_app.js";
import { disclosure, listing } from "./ui.js";

/** @typedef {import("./connection_form.js").Context} Context */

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
  connectionForm(context, {
    main: [
      { name: "SLACK_APP_TOKEN", label: "App-level token", example: "xapp-…" },
      { name: "SLACK_BOT_TOKEN", label: "Bot token", example: "xoxb-…" },
    ],
    rare: [{ name: "THIMBLE_SLACK_API_URL", label: "Slack API address", example: "https://slack.com/api" }],
  }),
]);

export const modelConnection = connectionRegion((context) => {
  const hint = [code("anthropic/ID"), ", ", code("openai/ID"), ", or ", code("chat/ID"), " for any other server."];
  return connectionForm(context, {
    main: [
      { name: "THIMBLE_MODEL", label: "Model", example: "anthropic/claude-opus-5-6", hint },
      { name: "THIMBLE_MODEL_KEY", label: "API key", optional: true, hint: "A local server may need none." },
    ],
    rareTitle: "Use another address, extra headers or a cloud",
    rare: [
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
      {
        name: "THIMBLE_GOOGLE_KEY",
        label: "Google service account",
        long: true,
        hint: "For Vertex: the whole text of its JSON key file.",
      },
    ],
  });
});

const [KIND, ADDRESS, API_ADDRESS] = ["THIMBLE_FORGE", "THIMBLE_FORGE_URL", "THIMBLE_FORGE_API_URL"];
const [TOKEN, APP_ID, APP_KEY] = ["THIMBLE_FORGE_TOKEN", "THIMBLE_GITHUB_APP_ID", "THIMBLE_GITHUB_KEY"];
const PRIVATE_KEY = { name: APP_KEY, label: "Private key", long: true, goesWith: [APP_ID] };
const ENTERPRISE = [
  { name: ADDRESS, label: "GitHub address", example: "https://github.com", hint: "For Enterprise Server." },
  { name: API_ADDRESS, label: "GitHub API address", hint: "Only if it is not in the usual place." },
];

/** @type {Record<string, import("./connection_form.js").Layout & {title: string}>} */
const FORGE_WAYS = {
  create: {
    title: "A new GitHub App (recommended)",
    main: [],
    rare: ENTERPRISE,
    implied: { [TOKEN]: null, [APP_ID]: null, [APP_KEY]: null },
    lead: "The present connection keeps working until GitHub has handed over the new App's key. Then it is replaced:",
    instead: {
      label: "Create the App on GitHub",
      fields: () => field("Organisation", input("organization"), "Leave it empty for your personal account."),
      run: (typed) =>
        beginAppCreation({ organization: typed.organization, url: typed[ADDRESS], api_url: typed[API_ADDRESS] }),
    },
  },
  app: {
    title: "An existing GitHub App",
    main: [
      { name: APP_ID, label: "App ID" },
      { ...PRIVATE_KEY, hint: "The whole text of its .pem file." },
    ],
    rare: ENTERPRISE,
    implied: { [KIND]: null, [TOKEN]: null },
  },
  token: {
    title: "A GitHub token",
    main: [{ name: TOKEN, label: "Token", hint: "Fine-grained, with write access to contents and pull requests." }],
    rare: ENTERPRISE,
    implied: { [KIND]: null, [APP_ID]: null, [APP_KEY]: null },
  },
  gitlab: {
    title: "GitLab",
    main: [
      { name: ADDRESS, label: "GitLab address", example: "https://gitlab.com", hint: "Leave it empty for GitLab.com." },
      {
        name: TOKEN,
        label: "Token",
        hint: "A group, project or personal access token, with the scope api and the role Developer.",
      },
    ],
    rare: [],
    implied: { [KIND]: "gitlab", [APP_ID]: null, [APP_KEY]: null, [API_ADDRESS]: null },
  },
  gitea: {
    title: "Gitea",
    main: [
      { name: ADDRESS, label: "Gitea address", example: "https://git.example.com" },
      { name: TOKEN, label: "Token", hint: "Of an account made for the bot." },
    ],
    rare: [],
    implied: { [KIND]: "gitea", [APP_ID]: null, [APP_KEY]: null, [API_ADDRESS]: null },
  },
};

/** @param {string} way */
const forgeOf = (way) => (FORGE_WAYS[way].implied?.[KIND] ? FORGE_WAYS[way].title : "GitHub");

/** @param {Context} context */
function presentWay({ known }) {
  const kind = known[KIND].value?.toLowerCase() ?? "";
  if (FORGE_WAYS[kind]?.implied?.[KIND]) return kind;
  if (known[APP_ID].value) return "app";
  return known[TOKEN].value ? "token" : "create";
}

/** @type {(context: Context, way: string) => Child} */
function forgeForm(context, way) {
  const [layout, present] = [FORGE_WAYS[way], presentWay(context)];
  const [known, implied] = [{ ...context.known }, { ...layout.implied }];
  // What was saved for one kind of forge is not offered for another, and goes when that is saved.
  const foreign = forgeOf(way) === forgeOf(present) ? [] : [TOKEN, ADDRESS, API_ADDRESS];
  for (const name of foreign.filter((each) => known[each].source === "saved"))
    [known[name], implied[name]] = [{ ...known[name], value: null }, null];
  const forge = forgeOf(present);
  const token = { name: TOKEN, label: `${forge} token` };
  const labels = {
    [TOKEN]: token.label,
    [ADDRESS]: `${forge} address`,
    [API_ADDRESS]: `${forge} API address`,
    [APP_ID]: "App ID",
    [APP_KEY]: "App's private key",
  };
  const switching = way !== present &&
    present !== "create" && {
      lead: "The new connection is tested first. If it works, the present one is replaced:",
      options: { try_forge: true },
    };
  const hasField = (/** @type {string} */ name) => known[name].value && layout.main.some((each) => each.name === name);
  return [
    [token, PRIVATE_KEY].map((variable) => !hasField(variable.name) && storedCredential(context, variable)),
    connectionForm({ ...context, known }, { ...switching, ...layout, implied, labels }),
  ];
}

export const forgeConnection = connectionRegion((context) => {
  const chosen = box("stack");
  const draw = () => fill(chosen, forgeForm(context, way.value));
  const titles = Object.fromEntries(Object.entries(FORGE_WAYS).map(([name, { title }]) => [name, title]));
  const way = select("way", titles, presentWay(context), { change: draw });
  draw();
  return [box("columns", field("Connect with", way)), chosen];
});
