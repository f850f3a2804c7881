// What workspaces can reach: lanes, private registries and other hosts.
import { call } from "./api.js";
import { box, code, h, muted, paragraph } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { asChoices, ask, checkbox, field, input, select, toggle } from "./forms.js";
import { badge, button, card, disclosure, empty, problemNote, rowButton, table } from "./ui.js";

/** @typedef {import("./edits.js").Changer} Changer */

const REGISTRY_LANES = ["npm", "pip", "go", "cargo", "maven", "composer", "rubygems"];
const ALWAYS_SET = ["npm", "pip"];

/** @type {(change: Changer, reload: Reload) => Promise<Child>} */
async function lanesTable(change, reload) {
  const rows = (await call("network.list")).lanes.map(({ lane, on, state, hosts, works, problem }) => {
    /** @param {string} wanted */
    const set = (wanted) => change("network.lane", { lane, state: wanted }).then(reload);
    return [
      [h("strong", {}, lane), " ", !works && badge(on ? "bad" : "warn", "Not working")],
      [
        hosts.length > 0 ? box("row", hosts.map(code)) : works && muted("None learnt yet"),
        problem && problemNote(problem, on && !works ? "bad" : "warn"),
      ],
      state === "auto"
        ? box("name", muted("On when needed "), !on && rowButton("Keep off", lane, () => set("off")))
        : ALWAYS_SET.includes(lane)
          ? muted(on ? "On" : "Off")
          : rowButton("Reset", lane, () => set("auto")),
      toggle(`Allow ${lane}`, on, (wanted) => set(wanted ? "on" : "off")),
    ];
  });
  return table(["Lane", "Hosts", "Setting", ">Allowed"], rows);
}

const pinField = () =>
  disclosure("Pin its IP", field("IP address", input("address"), "Used instead of looking the name up."));

/** @type {(change: Changer, after: Reload) => void} */
const askForRegistry = (change, after) =>
  ask(
    "Add a registry",
    {
      label: "Add",
      run: (values) =>
        change("registry.add", Object.fromEntries(Object.entries(values).filter(([, value]) => value)), {
          stated: "registry",
        }),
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

/** @type {(change: Changer, after: Reload) => Promise<Child>} */
async function registriesTable(change, after) {
  const rows = (await call("network.list")).registries.map(({ name, lane, url, scope, agent, token }) => [
    name ? h("strong", {}, name) : muted("This machine's"),
    [lane, scope && muted(` for ${scope}`)],
    code(url),
    agent ?? muted("All"),
    token ? "Saved" : muted("None"),
    name &&
      rowButton("Remove", name, () =>
        change("registry.remove", { name }, { text: token && "Its token is deleted for good." }).then(after),
      ),
  ]);
  return table(["Name", "Lane", "Address", "Agents", "Token", ""], rows, empty("No private registries"));
}

/** @type {(change: Changer, after: Reload) => void} */
const askForHost = (change, after) =>
  ask(
    "Allow a host",
    {
      label: "Allow",
      run: ({ host, internal, tunnel, address }) =>
        change(
          "network.allow",
          {
            host,
            internal: Boolean(internal),
            download_only: !tunnel,
            address: address || undefined,
          },
          { stated: "host" },
        ),
      after,
    },
    paragraph("Code in every workspace will be able to download from it."),
    field("Host", input("host", { required: true, placeholder: "pkg.example.com" }), "Port 443, unless you add one."),
    checkbox("internal", "It is on a private network"),
    checkbox("tunnel", "Also let that code send it anything that it can read"),
    pinField(),
  );

/** @type {(change: Changer, reload: Reload) => Promise<Child>} */
async function hostsTable(change, reload) {
  const rows = (await call("network.list")).hosts.map(({ host, port, internal, download_only, address }) => [
    code(`${host}:${port}`),
    download_only ? "Downloads only" : "Tunnel: uploads too",
    [internal ? "Private" : "Public", address && muted(` at ${address}`)],
    rowButton("Remove", host, () =>
      change("network.remove", { host: `${host}:${port}` }, { title: `Remove ${host}?`, label: "Remove" }).then(reload),
    ),
  ]);
  const none = empty("No other hosts", muted("When a command is blocked, its thread offers admins an Allow button."));
  return table(["Host", "Access", "Network", ""], rows, none);
}

export function networkCards() {
  /** @type {Reload} */
  const reload = async () => void (await Promise.all([lanes.reload(), registries.reload()]));
  const lanes = rulesRegion((_, change, after) => lanesTable(change, after));
  const registries = rulesRegion((_, change) => registriesTable(change, reload));
  const hosts = rulesRegion((_, change, after) => hostsTable(change, after));
  const cards = [
    card({ title: "Package lanes", lead: "Workspaces can download from these registries, and upload nothing." }, lanes),
    card(
      {
        title: "Private registries",
        lead: "The gateway adds each one's token, to downloads only.",
        actions: button("Add a registry", () => askForRegistry(registries.change, reload)),
      },
      registries,
    ),
    card(
      {
        title: "Other allowed hosts",
        lead: "Workspaces reach nothing but the lanes and these. The model may also read web pages on them.",
        actions: button("Allow a host", () => askForHost(hosts.change, hosts.reload)),
      },
      hosts,
    ),
  ];
  return { cards, reload };
}
