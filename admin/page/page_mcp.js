// MCP servers: adding one, seeing its tools, and accepting what has changed.
import { call } from "./api.js";
import { diff } from "./diff.js";
import { box, code, h, muted, outsideLink, paragraph } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { ask, checkbox, field, input, textarea, toggle } from "./forms.js";
import { badge, button, card, disclosure, empty, note, pageHeading, problemNote, region, table, toast } from "./ui.js";

/** @typedef {import("./edits.js").Changer} Changer */

const SHORT_DESCRIPTION = 160;
const MANY_TOOLS = 15;

/** @type {(agents: string[], chosen: string[]) => HTMLElement} */
const agentBoxes = (agents, chosen) =>
  h(
    "div",
    { class: "stack", role: "group", "aria-label": "Agents that have it" },
    h("strong", {}, "Agents that have it"),
    agents.map((agent) => checkbox(`agent:${agent}`, agent, { checked: chosen.includes(agent) })),
  );

/** @type {(values: Values) => string[]} */
const tickedAgents = (values) => Object.keys(values).flatMap((name) => /^agent:(.*)/.exec(name)?.[1] ?? []);

/** @type {(text: string) => Values} */
const readVariables = (text) =>
  Object.fromEntries(
    text
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => (/^([^=]*)=(.*)/.exec(line) ?? ["", "a line without =", ""]).slice(1).map((part) => part.trim())),
  );

/** @type {(title: string, change: Changer, after: Reload, ...fields: Child[]) => Promise<void>} */
async function askForServer(title, change, after, ...fields) {
  const agents = (await call("agent.list")).map(({ name }) => name);
  /** @param {Values} values */
  const run = (values) => {
    const given = ["name", "url", "token", "command", "hosts"].filter((name) => values[name]);
    const args = {
      ...Object.fromEntries(given.map((name) => [name, values[name]])),
      agent: tickedAgents(values),
      variables: values.variables ? readVariables(values.variables) : undefined,
    };
    return change("mcp.add", args, { stated: "mcp" });
  };
  ask(
    title,
    { label: "Add", run, after },
    field("Name", input("name", { required: true, placeholder: "sentry" }), "A server with this name is replaced."),
    fields,
    agentBoxes(agents, ["default"]),
  );
}

const urlFields = () => [
  field("Address", input("url", { required: true, type: "url", placeholder: "https://mcp.example.com/mcp" })),
  field("Token", input("token", { type: "password" }), "Stored encrypted. Leave it empty to sign in with OAuth."),
];

const commandFields = () => [
  field("Command", input("command", { required: true, placeholder: "npx -y example-mcp" }), "Runs in its own sandbox."),
  field("Hosts", input("hosts", { placeholder: "api.example.com" }), "It may send these anything. Use commas."),
  field("Secret variables", textarea("variables", "", { rows: 2, spellcheck: "false" }), "NAME=VALUE on each line."),
];

/** @type {(text: string) => Child} */
const description = (text) =>
  text.length > SHORT_DESCRIPTION ? disclosure(`${text.slice(0, SHORT_DESCRIPTION / 2)}…`, text) : muted(text);

/** @type {(server: McpServer, tools: McpTool[], change: Changer, reload: Reload) => Child} */
function toolsTable({ name, allow }, tools, change, reload) {
  /** @type {(tool: string, on: boolean) => Promise<void>} */
  const setAllowed = (tool, on) =>
    change("mcp.set", { name, allow: on ? [...allow, tool] : allow.filter((each) => each !== tool) }).then(reload);
  const rows = tools.map((tool) => [
    [code(tool.name), " ", tool.state !== "ready" && badge(tool.state === "gone" ? "neutral" : "warn", tool.state)],
    description(tool.description),
    tool.read_only
      ? muted("Read-only")
      : toggle(`Run ${tool.name} without a click`, tool.allowed, (on) => setAllowed(tool.name, on)),
  ]);
  const all = table(["Tool", "Description", ">Without a click"], rows, empty("No tools"));
  return rows.length > MANY_TOOLS ? disclosure(`All ${rows.length} tools`, all) : all;
}

/** @type {(server: McpDetail, reload: Reload) => Child} */
function waitingTools({ name, tools, digest }, reload) {
  const waiting = tools.filter(({ state }) => state === "new" || state === "changed");
  const accept = () =>
    call("mcp.accept", { name, digest })
      .then(() => toast("Accepted"))
      .finally(reload);
  return (
    waiting.length > 0 && [
      note(
        "warn",
        box(
          "row",
          box("grow", h("strong", {}, "These tools wait for an admin."), " Read them first: the model will."),
          button("Accept the changes", accept, "primary"),
        ),
      ),
      waiting.map((tool) => [
        paragraph(code(tool.name), tool.state === "new" ? " is new:" : " has changed:"),
        diff(tool.change?.trimEnd() ?? ""),
      ]),
    ]
  );
}

/** @type {(name: string, link: string, after: Reload) => void} */
function askToFinishSignIn(name, link, after) {
  ask(
    `Sign in to ${name}`,
    { label: "Done", run: ({ address }) => address && call("mcp.finish_login", { address }), after },
    paragraph(outsideLink(link, `Sign in at ${new URL(link).host}`), ", and then come back here."),
    field("The address on which it ended", input("address"), "Only if that page could not be loaded."),
  );
}

/** @type {(name: string, after: Reload) => void} */
function askToSignIn(name, after) {
  let link = "";
  /** @param {Values} values */
  const run = async (values) => {
    const given = Object.entries(values).filter(([, value]) => value);
    ({ link } = await call("mcp.login", { name, ...Object.fromEntries(given) }));
  };
  ask(
    `Sign in to ${name}`,
    { label: "Get the link", run, after: () => askToFinishSignIn(name, link, after) },
    paragraph("Every thread that has this server will act there as the person who signs in."),
    disclosure(
      "If the server needs more",
      box(
        "stack",
        field("Client id", input("client_id"), "Of a client that you have registered there."),
        field("Client secret", input("client_secret", { type: "password" })),
        field("Scopes", input("scope"), "Instead of those that it asks for."),
        field("Private sign-in host", input("auth_host"), "If its authorization server has a private address."),
      ),
    ),
  );
}

/** @type {(server: McpServer, agents: string[], change: Changer, reload: Reload, signal: AbortSignal) => HTMLElement} */
function serverCard(server, agents, change, reload, signal) {
  const { name } = server;
  // A server that hangs would hold one of the browser's few connections, so it is asked only when someone wants that.
  let stored = server.ready + server.waiting > 0;
  const tools = region(async (again) => {
    const detail = await call("mcp.show", { name, stored }, signal);
    const answered = !stored && !detail.problem;
    stored = false;
    return [
      detail.problem && problemNote(detail.problem),
      answered && note("good", "It answers."),
      waitingTools(detail, again),
      toolsTable(server, detail.tools, change, reload),
      detail.left_out.map((line) => note("neutral", `Left out: ${line}`)),
    ];
  });
  const setAgents = () =>
    ask(
      `Who has ${name}?`,
      { label: "Save", run: (values) => change("mcp.set", { name, agent: tickedAgents(values) }), after: reload },
      agentBoxes(agents, server.agents),
    );
  const question = { title: `Remove ${name}?`, label: "Remove", text: "Its secrets are deleted for good." };
  const hosts = server.hosts.map(({ host, port }) => `${host}:${port}`).join(", ");
  return card(
    {
      title: name,
      lead: [
        code(server.url ?? server.command ?? ""),
        ` for ${server.agents.join(", ") || "no agent"}`,
        hosts && `, reaching ${hosts}`,
      ],
      actions: [
        button("Agents", setAgents),
        server.url && button("Sign in", () => askToSignIn(name, tools.reload)),
        button("Check", tools.reload),
        button("Remove", () => change("mcp.remove", { name }, question).then(reload)),
      ],
    },
    tools,
  );
}

/** @param {View} view */
export function mcpPage({ signal }) {
  const servers = rulesRegion(async (rules, change, reload) => {
    const all = await call("mcp.list");
    return all.length > 0
      ? all.map((server) => serverCard(server, Object.keys(rules.agents), change, reload, signal))
      : box("card", empty("No MCP servers", muted("A server gives the model tools, such as your error tracker's.")));
  });
  /** @type {(title: string, fields: () => Child, style?: string) => HTMLElement} */
  const adder = (title, fields, style) =>
    button(title, () => askForServer(title, servers.change, servers.reload, fields()), style);
  return [
    pageHeading(
      "MCP servers",
      "Their tools hold where an agent's grants hold. One that is not read-only waits for a click in the thread.",
      adder("Add a command", commandFields),
      adder("Add a server", urlFields, "primary"),
    ),
    servers,
  ];
}
