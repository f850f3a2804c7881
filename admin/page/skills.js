// The library of skills, and which of them an agent has.
import { call, invalid } from "./api.js";
import { box, h, muted, paragraph } from "./dom.js";
import { bytesOf } from "./files.js";
import { size } from "./format.js";
import { ask, asChoices, field, filePicker, input, select, tell, toggle } from "./forms.js";
import { badge, button, card, empty, listing, note, region, rowButton, table } from "./ui.js";

const MAX_SKILL_BYTES = 5 * 1024 ** 2;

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

/** @type {(skill: Skill, after: Reload) => void} */
function review(skill, after) {
  const run = () => call("skill.accept", { digest: skill.digest });
  if (skill.state === "draft") ask(`Review ${skill.name}`, { label: "Accept", run, after }, contents(skill));
  else tell(skill.name, contents(skill));
}

/** @type {(skill: Skill, after: Reload) => void} */
function askToRemove({ name, digest, state }, after) {
  const run = () => call("skill.remove", state === "draft" ? { digest } : { name });
  const effect = state === "draft" ? "This draft is discarded." : "Every agent loses it.";
  ask(`Remove ${name}?`, { label: "Remove", style: "danger", run, after }, paragraph(effect));
}

/** @type {(agent: string, skill: string, on: boolean) => Promise<unknown>} */
async function assign(agent, skill, on) {
  const others = (await call("rules.export")).agents[agent].skills.filter((name) => name !== skill);
  return call("agent.set", { name: agent, skills: on ? [...others, skill] : others });
}

/** @type {(agent: string, after: Reload) => void} */
const askForSkill = (agent, after) =>
  ask(
    "Import a skill from a repository",
    {
      label: "Import",
      run: ({ repo, path, ref }) => call("skill.add", { agent, repo, path: path || undefined, ref: ref || undefined }),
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
  const files = picked.filter((file) => !/\/(\.git|__pycache__)\//.test(file.webkitRelativePath));
  if (files.reduce((total, file) => total + file.size, 0) > MAX_SKILL_BYTES)
    throw invalid(`a skill may hold at most ${size(MAX_SKILL_BYTES)}`, "Choose the folder that holds its `SKILL.md`.");
  return call("skill.add", { agent, files: await Promise.all(files.map(asSkillFile)) });
}

/** @param {string} agent */
export function skillsCard(agent) {
  const list = region(async (reload) => {
    const [skills, rules] = await Promise.all([call("skill.list"), call("rules.export")]);
    const rows = skills.map((skill) => [
      [
        box("row", h("strong", {}, skill.name), skill.has_scripts && badge("neutral", "Has scripts")),
        box("hint", skill.description),
      ],
      skill.state === "draft"
        ? badge("warn", "Draft")
        : toggle(`Use ${skill.name}`, rules.agents[agent].skills.includes(skill.name), (on) =>
            assign(agent, skill.name, on),
          ),
      [
        rowButton(skill.state === "draft" ? "Review" : "Read", skill.name, () => review(skill, reload)),
        rowButton("Remove", skill.name, () => askToRemove(skill, reload)),
      ],
    ]);
    return table(["Skill", "In use", ""], rows, empty("No skills", muted("A skill is a folder with a SKILL.md.")));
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
