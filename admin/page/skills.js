// The library of skills, and which of them an agent has.
import { call, invalid } from "./api.js";
import { replacement } from "./diff.js";
import { box, h, muted, paragraph } from "./dom.js";
import { rulesRegion } from "./edits.js";
import { bytesOf } from "./files.js";
import { moment, size } from "./format.js";
import { ask, asChoices, confirm, field, filePicker, input, select, tell, toggle } from "./forms.js";
import { badge, button, card, disclosure, empty, listing, note, region, rowButton, table, toast } from "./ui.js";

const MAX_SKILL_BYTES = 5 * 1024 ** 2;
/** Thimble leaves these out, so they are neither counted nor sent. */
const LEFT_OUT = /\/(\.|(__pycache__|node_modules|__MACOSX)\/)/;

/** @param {Skill} skill */
function contents({ digest, files, warning, source }) {
  const paths = asChoices(files.map((file) => file.path));
  const chosen = select("path", paths, "SKILL.md", { change: () => shown.reload() });
  const shown = region(async () => {
    const { text } = await call("skill.show", { digest, path: chosen.value });
    return text === null ? muted("This file is not text.") : listing(text);
  });
  return [warning && note("warn", warning), field("File", chosen, `From ${source}`), shown];
}

/** @param {SkillPreview} preview */
const whatItReplaces = ({ replaces, changes }) =>
  replaces && [
    note(
      "warn",
      `It replaces the skill ${replaces.name} for ${replaces.agents.length > 0 ? `these agents: ${replaces.agents.join(", ")}` : "every agent that is given it"}. `,
      "The present one is kept under Earlier skills.",
    ),
    changes.map(({ path, before, after }) => [h("strong", {}, path), replacement(before ?? "", after ?? "")]),
  ];

/** Asks first if that replaces a skill, and then replaces only the one that was shown.
 * @type {(route: SkillEdit, args: object) => Promise<void>} */
async function putSkill(route, args) {
  const preview = await call(route, { ...args, preview: true });
  const { replaces, changes } = preview;
  if (replaces && changes.length > 0)
    await confirm(`Replace ${replaces.name}?`, { label: "Replace", style: "danger" }, whatItReplaces(preview));
  await call(route, { ...args, replaces: replaces?.digest ?? "" });
  toast("Saved");
}

/** @type {(skill: Skill, after: Reload) => void} */
function review(skill, after) {
  const run = () => putSkill("skill.accept", { digest: skill.digest });
  if (skill.state === "draft") ask(`Review ${skill.name}`, { label: "Accept", run, after }, contents(skill));
  else tell(skill.name, contents(skill));
}

/** @type {(skill: Skill, after: Reload) => void} */
function askToRemove({ name, digest, state, agents }, after) {
  const run = () => call("skill.remove", state === "active" ? { name, replaces: digest } : { digest });
  const losers = agents.length > 0 && `These agents lose it: ${agents.join(", ")}. `;
  const effect = state === "active" ? [losers, "It is kept under Earlier skills."] : "It is deleted for good.";
  ask(`Remove ${name}?`, { label: "Remove", style: "danger", run, after }, paragraph(effect));
}

/** @type {(skills: Skill[], reload: Reload) => Child} */
function earlierSkills(skills, reload) {
  const rows = skills.map((skill) => [
    [h("strong", {}, skill.name), box("hint", skill.description)],
    muted(moment(skill.created_ms)),
    [
      rowButton("Read", `earlier ${skill.name}`, () => review(skill, reload)),
      rowButton("Put back", skill.name, () => putSkill("skill.restore", { digest: skill.digest }).then(reload)),
      rowButton("Remove", `earlier ${skill.name}`, () => askToRemove(skill, reload)),
    ],
  ]);
  return rows.length > 0 && disclosure("Earlier skills", table(["Skill", "Added", ""], rows));
}

/** @type {(agent: string, after: Reload) => void} */
const askForSkill = (agent, after) =>
  ask(
    "Import a skill from a repository",
    {
      label: "Import",
      run: ({ repo, path, ref }) =>
        putSkill("skill.add", { agent, repo, path: path || undefined, ref: ref || undefined }),
      after,
    },
    field("Repository", input("repo", { required: true, placeholder: "acme/skills" }), "One granted to this agent."),
    field("Folder", input("path"), "The one that holds SKILL.md."),
    field("Branch, tag or commit", input("ref"), "Leave it empty for the default branch."),
  );

/** A browser does not tell a file's mode, so a script is known by its first line. @param {File} file */
async function asSkillFile(file) {
  const bytes = await bytesOf(file);
  return {
    path: file.webkitRelativePath.replace(/^[^/]*\//, ""),
    base64: btoa(bytes),
    executable: bytes.startsWith("#!"),
  };
}

/** @type {(agent: string, picked: File[]) => Promise<unknown>} */
async function uploadSkill(agent, picked) {
  const files = picked.filter((file) => !LEFT_OUT.test(file.webkitRelativePath));
  if (files.reduce((total, file) => total + file.size, 0) > MAX_SKILL_BYTES)
    throw invalid(`a skill may hold at most ${size(MAX_SKILL_BYTES)}`, "Choose the folder that holds its `SKILL.md`.");
  return putSkill("skill.add", { agent, files: await Promise.all(files.map(asSkillFile)) });
}

/** @param {string} agent */
export function skillsCard(agent) {
  const list = rulesRegion(async ({ agents }, change, reload) => {
    const [skills, earlier] = await Promise.all([call("skill.list"), call("skill.earlier")]);
    const held = agents[agent]?.skills ?? [];
    /** @type {(skill: string, on: boolean) => Promise<void>} */
    const assign = (skill, on) =>
      change("agent.set", { name: agent, skills: on ? [...held, skill] : held.filter((name) => name !== skill) }).then(
        reload,
      );
    const rows = skills.map((skill) => [
      [
        box("row", h("strong", {}, skill.name), skill.has_scripts && badge("neutral", "Has scripts")),
        box("hint", skill.description),
      ],
      skill.state === "draft"
        ? badge("warn", "Draft")
        : toggle(`Use ${skill.name}`, held.includes(skill.name), (on) => assign(skill.name, on)),
      [
        rowButton(skill.state === "draft" ? "Review" : "Read", skill.name, () => review(skill, reload)),
        rowButton("Remove", skill.name, () => askToRemove(skill, reload)),
      ],
    ]);
    const none = empty("No skills", muted("A skill is a folder with a SKILL.md."));
    return [table(["Skill", "In use", ""], rows, none), earlierSkills(earlier, reload)];
  });
  const picker = filePicker((files) => uploadSkill(agent, files).then(list.reload), { webkitdirectory: true });
  const actions = [
    picker,
    button("Upload a folder", () => picker.click()),
    button("Import", () => askForSkill(agent, list.reload)),
  ];
  return card(
    { title: "Skills", lead: "Instructions and scripts that it reads when a task calls for them.", actions },
    list,
  );
}
