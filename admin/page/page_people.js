import { call, sessionChanged } from "./api.js";
import { box, code, h, muted } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { personName } from "./format.js";
import { ask, field, savingSelect, select, toggle } from "./forms.js";
import { named, nameOf, pickOne } from "./names.js";
import { settingsForm } from "./settings.js";
import { button, card, empty, pageHeading, table } from "./ui.js";

/** @typedef {import("./edits.js").Changer} Changer */

/** @type {Values} */
const ROLES = { owner: "Owner", admin: "Admin", member: "Member" };
const PERMISSIONS = {
  "admin.configure": "Change the rules and see every thread",
  run_code: "Have an agent run code",
  push: "Have an agent push and open pull or merge requests",
};

export const memberField = () => pickOne("Person", "person", "people", "A member of your Slack workspace.");

/** @type {(rules: Rules, role: string) => string[]} */
const powersOf = (rules, role) =>
  Object.entries({ ...PERMISSIONS, owners: "Add and remove owners" })
    .filter(([permission]) => role === "owner" || rules.roles[role].includes(permission))
    .map(([, meaning]) => meaning.toLowerCase());

/** @type {(rules: Rules, person: string, role: string) => Promise<import("./edits.js").Question>} */
async function roleQuestion(rules, person, role) {
  const { name: saved, role: present = "member" } = rules.people[person] ?? {};
  const name = await nameOf(person, saved);
  const [before, after] = [present, role].map((each) => powersOf(rules, each));
  const gained = after.filter((power) => !before.includes(power)).join("; ");
  const lost = before.filter((power) => !after.includes(power)).join("; ");
  return {
    title: `Make ${name} ${role === "member" ? "a" : "an"} ${role}?`,
    label: "Change role",
    text: [
      gained && `${name} will be able to ${gained}. `,
      lost && `${name} will no longer be able to ${lost}.`,
      !gained && !lost && "Both roles hold the same permissions now.",
    ],
  };
}

/** @type {(rules: Rules, change: Changer, reload: Reload) => Child} */
function peopleTable(rules, change, reload) {
  const rows = Object.entries(rules.people).map(([person, { name, role }]) => {
    const menu = savingSelect(`Role of ${personName(person, name)}`, ROLES, role, async (chosen) => {
      await change("people.set", { person, role: chosen }, await roleQuestion(rules, person, chosen));
      sessionChanged();
      await reload();
    });
    nameOf(person, name).then((known) => (menu.ariaLabel = `Role of ${known}`));
    return [h("strong", {}, named(person, name)), code(personName(person)), menu];
  });
  return table(["Name", "Slack ID", ">Role"], rows, empty("Nobody has a role yet", muted("Add yourself first.")));
}

/** @type {(role: string, meaning: string, on: boolean) => import("./edits.js").Question} */
const permissionQuestion = (role, meaning, on) => ({
  title: on ? `Give every ${role} this permission?` : `Take this permission from every ${role}?`,
  label: on ? "Give it" : "Take it",
  style: "danger",
  text: [
    role === "member" ? "Everybody in your Slack workspace who has no other role" : "Every admin",
    ` will ${on ? "" : "no longer "}be able to ${meaning.toLowerCase()}.`,
  ],
});

/** @type {(rules: Rules, change: Changer, reload: Reload) => Child} */
function permissionsTable({ roles }, change, reload) {
  const rows = Object.entries(PERMISSIONS).map(([permission, meaning]) => [
    [meaning, box("hint", code(permission))],
    toggle(`Owner: ${meaning}`, true),
    ...["admin", "member"].map((role) =>
      toggle(`${ROLES[role]}: ${meaning}`, roles[role].includes(permission), async (on) => {
        const state = on ? "on" : "off";
        await change("people.permit", { role, permission, state }, permissionQuestion(role, meaning, on));
        sessionChanged();
        await reload();
      }),
    ),
  ]);
  return table(["Permission", ">Owner", ">Admin", ">Member"], rows);
}

export function peoplePage() {
  const people = rulesRegion(peopleTable);
  /** @param {Values} typed */
  const run = async ({ person, role }) =>
    people.change("people.add", { person, role }, await roleQuestion(await call("rules.export"), person, role));
  const add = () =>
    ask(
      "Add a person",
      { label: "Add", run, after: people.reload },
      memberField(),
      field("Role", select("role", ROLES, "admin")),
    );
  return [
    pageHeading("People", "Who may use Thimble, and who may change it.", button("Add a person", add, "primary")),
    card({ title: "Roles", lead: "Everyone else in your Slack workspace is a member." }, people),
    card({ title: "Permissions", lead: "Owners always hold them all." }, rulesRegion(permissionsTable)),
    card({ title: "Guests and other organisations" }, settingsForm(["allow_guests", "allow_external"])),
  ];
}
