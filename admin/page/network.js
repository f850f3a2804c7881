// What workspaces can reach: lanes, private registries and other hosts.
import { call } from "./api.js";
import { box, code, h, muted, paragraph } from "./dom.js";
import { asChoices, ask, checkbox, field, input, select, toggle } from "./forms.js";
import { button, card, disclosure, empty, region, rowButton, table } from "./ui.js";

const REGISTRY_LANES = ["npm", "pip", "go", "cargo", "maven", "composer", "rubygems"];
const ALWAYS_SET = ["npm", "pip"];

/** @param {Reload} reload */
async function lanesTable(reload) {
  const rows = (await call("network.list")).lanes.map(({ lane, on, state, hosts }) => {
    /** @param {string} wanted */
    const set = (wanted) => call("network.lane", { lane, state: wanted }).then(reload);
    return [
      h("strong", {}, lane),
      hosts.length > 0 ? box("row", hosts.map(code)) : muted("None learnt yet"),
      state === "auto"
        ? box("row", muted("On when needed"), !on && rowButton("Keep off", lane, () => set("off")))
        : ALWAYS_SET.includes(lane)
          ? ""
          : rowButton("Reset", lane, () => set("auto")),
      toggle(`Allow ${lane}`, on, (wanted) => set(wanted ? "on" : "off")),
    ];
  });
  return table(["Lane", "Hosts", "Setting", ">Allowed"], rows);
}

const pinField = () =>
  disclosure("Pin its IP", field("IP address", input("address"), "Used instead of looking the name up."));

/** @param {Reload} after */
const askForRegistry = (after) =>
  ask(
    "Add a registry",
    {
      label: "Add",
      run: (values) => call("registry.add", Object.fromEntries(Object.entries(values).filter(([, value]) => value))),
      after,
    },
    field("Name", input("name", { required: true, placeholder: "acme-npm" })),
    field("Lane", select("lane", asChoices(REGISTRY_LANES))),
    field("Address", input("url", { required: true, type: "url", placeholder: "https://pkg.example.com/npm/" })),
    field("Scope", input("scope", { placeholder: "@acme" }), "Without one, it takes the place of the lane's registry."),
    field("Token", input("token", { type: "password" }), "Stored encrypted. No workspace sees it."),
    disclosure(
      "More options",
      field("User", input("user"), "If the registry takes the token as this user's password."),
      field("Agent", input("agent"), "Leave it empty for every agent."),
    ),
    pinField(),
  );

/** @param {Reload} after */
async function registriesTable(after) {
  const rows = (await call("network.list")).registries.map(({ name, lane, url, scope, agent, token }) => [
    name ? h("strong", {}, name) : muted("This machine's"),
    [lane, scope && muted(` for ${scope}`)],
    code(url),
    agent ?? muted("All"),
    token ? "Saved" : muted("None"),
    name && rowButton("Remove", name, () => call("registry.remove", { name }).then(after)),
  ]);
  return table(["Name", "Lane", "Address", "Agents", "Token", ""], rows, empty("No private registries"));
}

/** @param {Reload} after */
const askForHost = (after) =>
  ask(
    "Allow a host",
    {
      label: "Allow",
      run: ({ host, internal, tunnel, address }) =>
        call("network.allow", {
          host,
          internal: Boolean(internal),
          download_only: !tunnel,
          address: address || undefined,
        }),
      after,
    },
    paragraph("Code in every workspace will be able to download from it."),
    field("Host", input("host", { required: true, placeholder: "pkg.example.com" }), "Port 443, unless you add one."),
    checkbox("internal", "It is on a private network"),
    checkbox("tunnel", "Also let that code send it anything that it can read"),
    pinField(),
  );

/** @param {Reload} reload */
async function hostsTable(reload) {
  const rows = (await call("network.list")).hosts.map(({ host, port, internal, download_only, address }) => [
    code(`${host}:${port}`),
    download_only ? "Downloads only" : "Tunnel: uploads too",
    [internal ? "Private" : "Public", address && muted(` at ${address}`)],
    rowButton("Remove", host, () => call("network.remove", { host: `${host}:${port}` }).then(reload)),
  ]);
  const none = empty("No other hosts", muted("When a command is blocked, its thread offers admins an Allow button."));
  return table(["Host", "Access", "Network", ""], rows, none);
}

export function networkCards() {
  /** @type {Reload} */
  const reload = async () => void (await Promise.all([lanes.reload(), registries.reload()]));
  const lanes = region(lanesTable);
  const registries = region(() => registriesTable(reload));
  const hosts = region(hostsTable);
  const cards = [
    card({ title: "Package lanes", lead: "Workspaces can download from these registries, and upload nothing." }, lanes),
    card(
      {
        title: "Private registries",
        lead: "The gateway adds each one's token, to downloads only.",
        actions: button("Add a registry", () => askForRegistry(reload)),
      },
      registries,
    ),
    card(
      {
        title: "Other allowed hosts",
        lead: "Workspaces reach nothing but the lanes and these.",
        actions: button("Allow a host", () => askForHost(hosts.reload)),
      },
      hosts,
    ),
  ];
  return { cards, reload };
}
