// What a thread is made of: people's messages, the agent's steps, and its posts.
import { diff, looksLikeDiff, replacement } from "./diff.js";
import { box, code, fill, h, icon, muted } from "./dom.js";
import { fileList } from "./files.js";
import { capital, duration, moment, personName } from "./format.js";
import { markdown } from "./markdown.js";
import { button, listing, mark, problemNote, withCode } from "./ui.js";

/** @typedef {{signal: AbortSignal, send?: (text: string) => Promise<unknown>}} Context */
/** @typedef {{key: string, at: number, version: unknown, draw: () => HTMLElement, refresh?: (node: HTMLElement) => void}} ThreadEvent */

/** Any other tool goes by its own name. @type {Values} */
const VERBS = {
  bash: "Run",
  call_approved_mcp_tool: "Call",
  call_mcp_tool: "Call",
  find_mcp_tools: "Find tools",
  edit_file: "Edit",
  write_file: "Write",
  read_file: "Read",
  open_repo: "Open",
  setup: "Set up",
  remove_file: "Remove",
};
const SUBJECTS = ["command", "code", "path", "pattern", "url", "title", "message", "name", "repo", "query"];
const LONG_SUBJECT = 60;

/** @type {(avatar: Child, name: string, at: number, ...content: Child[]) => HTMLElement} */
const speech = (avatar, name, at, ...content) =>
  h("li", { class: "speech" }, avatar, box("grow said", box("row", h("strong", {}, name), muted(moment(at))), content));

/** @type {(message: Message, context: Context) => HTMLElement} */
function drawMessage(message, { signal }) {
  const name = personName(message.person, message.name);
  const avatar = h("span", { class: "avatar", "aria-hidden": "true" }, [...name][0]);
  return speech(avatar, name, message.created_ms, box("typed", message.text), fileList(message.files, signal));
}

/** @type {(post: Post, context: Context) => HTMLElement} */
function drawPost(post, { signal, send }) {
  const buttons = send ? (post.buttons ?? []).map(({ label, command }) => button(label, () => send(command))) : [];
  return speech(
    h("img", { class: "avatar", src: "/logo.svg", alt: "" }),
    "Thimble",
    post.created_ms,
    post.key.startsWith("receipt-")
      ? box(
          "own",
          box("hint", "Thimble's own check. The model wrote none of this."),
          markdown(post.markdown, post.text),
        )
      : markdown(post.markdown, post.text),
    post.record && box("own hint", post.record),
    fileList(post.files, signal),
    buttons.length > 0 && box("row", buttons),
  );
}

/** What the summary's one line leaves out. @type {(step: Step, subject: string) => Child} */
function stepInput({ tool, args, result }, subject) {
  if (tool === "edit_file" && "old" in args) return replacement(String(args.old), String(args.new));
  if (result?.diff !== undefined) return result.diff ? diff(result.diff.trimEnd()) : box("hint", "Nothing changed.");
  if (tool === "write_file" && "content" in args)
    return result?.output.startsWith("Created") ? replacement("", String(args.content)) : listing(String(args.content));
  if (Object.keys(args).length > (subject ? 1 : 0)) {
    const lines = Object.entries(args).map(
      ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
    return listing(lines.join("\n"));
  }
  return (subject.length > LONG_SUBJECT || subject.includes("\n")) && listing(subject);
}

/** @type {(result: StepResult, signal: AbortSignal) => Child} */
function stepOutput(result, signal) {
  const { notices, output, refusal, images } = result;
  return [
    notices && box("hint typed", withCode(notices.trimEnd())),
    output && (looksLikeDiff(output) ? diff : listing)(output.trimEnd()),
    refusal && problemNote(refusal),
    !notices && !output && !refusal && box("hint", "No output."),
    fileList(images, signal),
  ];
}

/** In place, so that the step keeps the focus. @type {(node: HTMLElement, step: Step) => void} */
function showOutputSoFar(node, { output }) {
  const live = node.querySelector(".live");
  const text = output?.trimEnd();
  if (live && text && live.textContent !== text) fill(live, listing(text));
}

/** It lies outside the step's details, so that its last lines show while those are closed. */
const outputSoFar = () =>
  h("div", { class: "live", role: "group", "aria-label": "Output so far", tabindex: 0 }, box("hint", "No output yet."));

/** @type {(step: Step, context: Context) => HTMLElement} */
function drawStep(step, { signal }) {
  const { tool, args, result, started_ms: started, ended_ms: ended } = step;
  const subject = String(SUBJECTS.map((name) => args[name]).find(Boolean) ?? "");
  const summary = h(
    "summary",
    {},
    mark(!result ? "running" : result.failed ? "failed" : "passed"),
    h("strong", {}, Object.hasOwn(VERBS, tool) ? VERBS[tool] : capital(tool.replaceAll("_", " "))),
    box("grow", code(subject)),
    ended !== null && muted(duration(ended - started)),
    icon("chevron"),
  );
  const details = h("details", { open: tool === "edit_file" && !result?.failed }, summary);
  const drawInside = () =>
    details.append(box("inside", stepInput(step, subject), result && stepOutput(result, signal)));
  // Most steps are never opened, and their output can be long.
  details.addEventListener("toggle", drawInside, { once: true });
  return h("li", { class: "step" }, details, !result && outputSoFar());
}

/** An event is drawn again only when its `version` changes.
 * @type {(thread: ThreadState, context: Context) => Record<string, ThreadEvent[]>} */
export const eventsOf = ({ messages, steps, posts }, context) => ({
  messages: messages.map((row) => ({
    key: `1-${row.id}`,
    at: row.created_ms,
    version: 0,
    draw: () => drawMessage(row, context),
  })),
  steps: steps.map((row) => ({
    key: `2-${row.id}`,
    at: row.started_ms,
    version: row.ended_ms,
    draw: () => drawStep(row, context),
    refresh: (node) => showOutputSoFar(node, row),
  })),
  posts: posts.map((row) => ({
    key: `3-${row.id}`,
    at: row.created_ms,
    version: 0,
    draw: () => drawPost(row, context),
  })),
});
