import { call, sessionChanged } from "./api.js";
import { box, code, h, muted } from "./dom.js";
import { personName } from "./format.js";
import { ask, field, input, savingSelect, select, toggle } from "./forms.js";
import { settingsForm } from "./settings.js";
import { button, card, empty, pageHeading, region, table } from "./ui.js";

const ROLES = { owner: "Owner", admin: "Admin", member: "Member" };
const PERMISSIONS = {
  "admin.configure": "Change the rules and see every thread",
  run_code: "Have an agent run code",
  push: "Have an agent push and open pull requests",
};

export const memberField = () =>
  field(
    "Slack member ID",
    input("person", { required: true, placeholder: "U0123456789" }),
    "In Slack, open the profile, then its menu, and choose Copy member ID.",
  );

async function peopleTable() {
  const rows = Object.entries((await call("rules.export")).people).map(([person, { name, role }]) => [
    h("strong", {}, personName(person, name)),
    code(person.replace("slack:", "")),
    savingSelect(`Role of ${personName(person, name)}`, ROLES, role, (chosen) =>
      call("people.set", { person, role: chosen }).then(sessionChanged),
    ),
  ]);
  return table(["Name", "Slack ID", ">Role"], rows, empty("Nobody has a role yet", muted("Add yourself first.")));
}

async function permissionsTable() {
  const { roles } = await call("rules.export");
  const rows = Object.entries(PERMISSIONS).map(([permission, meaning]) => [
    [meaning, box("hint", code(permission))],
    toggle(`Owner: ${meaning}`, true),
    .../** @type {const} */ (["admin", "member"]).map((role) =>
      toggle(`${ROLES[role]}: ${meaning}`, roles[role].includes(permission), (on) =>
        call("people.permit", { role, permission, state: on ? "on" : "off" }).then(sessionChanged),
      ),
    ),
  ]);
  return table(["Permission", ">Owner", ">Admin", ">Member"], rows);
}

export function peoplePage() {
  const people = region(peopleTable);
  const add = () =>
    ask(
      "Add a person",
      { label: "Add", run: (typed) => call("people.add", typed), after: people.reload },
      memberField(),
      field("Role", select("role", ROLES, "admin")),
    );
  return [
    pageHeading("People", "Who may use Thimble, and who may change it.", button("Add a person", add, "primary")),
    card({ title: "Roles", lead: "Everyone else in your Slack workspace is a member." }, people),
    card({ title: "Permissions", lead: "Owners always hold them all." }, region(permissionsTable)),
    card({ title: "Guests and other organisations" }, settingsForm(["allow_guests", "allow_external"])),
  ];
}
