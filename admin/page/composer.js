// The box that messages are typed in. Files can be picked, pasted or dropped.
import { call, invalid, upload } from "./api.js";
import { box, fill, icon, muted, unseen } from "./dom.js";
import { size } from "./format.js";
import { filePicker, form, textarea } from "./forms.js";
import { button } from "./ui.js";

const MAX_FILES = 20;
const MAX_FILE_BYTES = 50 * 1024 ** 2;
// Among the drafts, so that signing out forgets it.
const UNCONFIRMED = "thimble.draft.unconfirmed";

/** Until Thimble has confirmed a message, sending it again reuses its key, even after a reload, and so it runs once.
 * @param {{thread?: string, agent?: string, text: string, files?: StoredFile[]}} message */
export async function sendOnce({ files = [], ...message }) {
  const content = JSON.stringify([message, files]);
  const earlier = JSON.parse(sessionStorage.getItem(UNCONFIRMED) ?? "{}");
  const key = earlier.content === content ? earlier.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(UNCONFIRMED, JSON.stringify({ content, key }));
  const sent = await call("playground.send", { ...message, files, key });
  sessionStorage.removeItem(UNCONFIRMED);
  return sent;
}

/** @param {File[]} files */
async function uploadAll(files) {
  if (files.length > MAX_FILES) throw invalid(`a message may have at most ${MAX_FILES} files`);
  const large = files.find((file) => file.size > MAX_FILE_BYTES);
  if (large) throw invalid(`the file ${large.name} is larger than ${size(MAX_FILE_BYTES)}`);
  return Promise.all(files.map(upload));
}

/** @type {(draft: string, send: (text: string, files: StoredFile[]) => Promise<unknown>, ...controls: Child[]) => HTMLFormElement} */
export function composer(draft, send, ...controls) {
  const text = textarea("text", "", {
    rows: 2,
    "aria-label": "Message",
    placeholder: "Ask for a change, or type help",
  });
  const chips = box("row outcome");
  /** @type {File[]} */
  let files = [];
  /** @param {File[]} wanted */
  const hold = (wanted) => {
    files = wanted;
    /** @param {File} file */
    const chip = (file) =>
      button(
        [unseen("Remove "), file.name, muted(size(file.size)), icon("cross")],
        () => hold(files.filter((each) => each !== file)),
        "file",
      );
    fill(chips, files.map(chip));
  };
  /** @type {(event: Event, data: DataTransfer | null) => void} */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    hold([...files, ...data.files]);
  };
  const run = async () => {
    const [typed, sent] = [text.value, files];
    await send(typed, await uploadAll(sent));
    // Whatever was added while it was on its way belongs to the next message.
    if (text.value.startsWith(typed)) text.value = text.value.slice(typed.length);
    hold(files.filter((file) => !sent.includes(file)));
  };
  const picker = filePicker((chosen) => hold([...files, ...chosen]), { multiple: true });
  const attach = button([icon("attach"), "Attach"], () => picker.click(), "quiet");
  const element = form({ label: "Send", run, draft, beside: [box("grow"), controls, attach, picker] }, text, chips);
  element.classList.add("composer");
  element.addEventListener("paste", (event) => take(event, event.clipboardData));
  element.addEventListener("drop", (event) => take(event, event.dataTransfer));
  element.addEventListener("dragover", (event) => event.preventDefault());
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}
