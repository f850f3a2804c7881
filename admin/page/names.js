// People and channels by name, and the fields that pick them.
import { call, pause } from "./api.js";
import { box, fill, h, icon, newId, unseen } from "./dom.js";
import { personName } from "./format.js";
import { field, input } from "./forms.js";
import { callOutside } from "./live.js";
import { badge, button } from "./ui.js";

const EVERY_CHANNEL = { id: "*", name: "Every internal channel", note: "" };
const LISTING_POLL_MS = 1000;

/** @type {(id: string) => boolean} */
const isChannel = (id) => /^[A-Z]/.test(id);

/** @type {(known: Name) => string} */
const titleOf = ({ id, name }) => (isChannel(id) && name !== id ? `#${name}` : name);

/** @type {{ids: Set<string>, names: Promise<Routes["names.get"]>} | undefined} */
let batch;

/** What a page has asked for ends with it, so that a Slack that hangs holds no connection. */
let visit = new AbortController();
addEventListener("hashchange", () => {
  visit.abort();
  visit = new AbortController();
});

/** All that one drawing asks for goes in one request. It gives null if Slack knows no such thing.
 * @type {(id: string) => Promise<Name | null | undefined>} */
async function lookUp(id) {
  if (id === EVERY_CHANNEL.id) return EVERY_CHANNEL;
  const ids = batch?.ids ?? new Set();
  batch ??= {
    ids,
    names: pause(0).then(() => {
      batch = undefined;
      return callOutside("names.get", { ids: [...ids] }, visit.signal).catch(() => ({}));
    }),
  };
  ids.add(id);
  return (await batch.names)[id];
}

/** A person's or a channel's name as text. `saved` serves if Slack has given none.
 * @type {(id: string, saved?: string | null) => Promise<string>} */
export async function nameOf(id, saved) {
  const known = await lookUp(id);
  return known ? titleOf(known) : personName(id, saved);
}

/** The same as an element, which fills itself in and warns of an id that Slack does not know. For admins only.
 * @type {(id: string, saved?: string | null) => HTMLElement} */
export function named(id, saved) {
  const element = h("span", { class: "named" }, personName(id, saved));
  lookUp(id).then((known) => {
    if (known) fill(element, titleOf(known), known.note && [" ", badge("neutral", known.note)]);
    if (known === null) element.append(" ", badge("warn", "Slack does not know it"));
  });
  return element;
}

/** A variable's name can look like an id, so a word that Slack does not know is left as it is. @param {string} word */
function namedIfKnown(word) {
  const element = h("span", {}, word);
  lookUp(word.replace(/^[UW]/, "slack:$&")).then((known) => known && fill(element, titleOf(known)));
  return element;
}

/** Thimble's own text, with a name for each id in it. @type {(text: string) => Child} */
export const withNames = (text) =>
  text
    .split(/(slack:[A-Z0-9]+|(?<![\w/-])[CGUW](?=[A-Z]*\d)[A-Z0-9]{2,}(?![\w/-]))/)
    .map((part, index) => (index % 2 ? namedIfKnown(part) : part));

/**
 * A search box with the matches under it.
 * @param {"people" | "channels"} kind
 * @param {(known: Name) => void} picked
 * @param {Name[]} extra offered before Slack's
 */
function combobox(kind, picked, extra = []) {
  const list = h("div", { role: "listbox", id: newId(), "aria-label": "Matches", hidden: true });
  const status = h("div", { class: "hint", role: "status" });
  const search = input("", { role: "combobox", "aria-controls": list.id, "aria-expanded": "false" });
  search.placeholder = kind === "people" ? "Search by name" : "Add a channel";
  let [found, active, latest] = [/** @type {Name[]} */ ([]), -1, 0];

  /** @type {(names: Name[], at?: number) => void} */
  const show = (names, at = -1) => {
    [found, active] = [names, at];
    const options = names.map((known, index) =>
      h(
        "div",
        { role: "option", id: newId(), "aria-selected": String(index === at), click: () => pick(known) },
        titleOf(known),
        h("span", { class: "hint" }, [known.note, known.id.replace("slack:", "")].filter(Boolean).join(" · ")),
      ),
    );
    fill(list, options);
    list.hidden = names.length === 0;
    search.ariaExpanded = String(!list.hidden);
    search.setAttribute("aria-activedescendant", options[at]?.id ?? "");
    options[at]?.scrollIntoView({ block: "nearest" });
  };
  const close = () => {
    latest++;
    show([]);
    fill(status);
  };
  /** @param {Name} known */
  const pick = (known) => {
    close();
    picked(known);
  };
  const find = async () => {
    const [mine, text] = [++latest, search.value.trim().replace(/^[#@]/, "")];
    const { names, complete } = await call("names.search", { kind, text }).catch(() => ({ names: [], complete: true }));
    if (mine !== latest || !search.isConnected) return;
    const offered = extra.filter(({ id, name }) => `${id}${name}`.toLowerCase().includes(text.toLowerCase()));
    show([...names, ...offered], active < names.length ? active : -1);
    const none = kind === "people" ? "Nobody matches." : "The bot is in no such channel: invite it first.";
    fill(status, !complete ? "Still reading the list from Slack." : !found.length && `${none} An ID works too.`);
    if (complete) return;
    await pause(LISTING_POLL_MS);
    if (mine === latest) await find();
  };
  search.addEventListener("input", find);
  search.addEventListener("click", find);
  search.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault());
  search.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) find();
    else if (step) show(found, Math.min(Math.max(active + step, 0), found.length - 1));
    else if (event.key === "Enter" && found[active]) pick(found[active]);
    else if (event.key === "Escape" && !list.hidden) close();
    else return;
    event.preventDefault();
  });
  return { search, matches: box("matches", list, status) };
}

/** Picks one. The form's value `name` is its id, or else what was typed.
 * @type {(label: string, name: string, kind: "people" | "channels", hint?: Child, first?: string) => HTMLElement} */
export function pickOne(label, name, kind, hint, first = "") {
  const value = h("input", { type: "hidden", name, value: first });
  const { search, matches } = combobox(kind, (known) => {
    [value.value, search.value] = [known.id, titleOf(known)];
  });
  Object.assign(search, { required: true, placeholder: "Search by name", value: first });
  if (first) nameOf(first).then((known) => search.value === first && (search.value = known));
  search.addEventListener("input", () => (value.value = search.value));
  return field(label, search, hint, [value, matches]);
}

/** Picks several. The form's value `name` is their ids, and whatever else was typed, with spaces between.
 * @type {(label: string, name: string, ids: string[], options: {hint: Child, orAll?: boolean}) => HTMLElement} */
export function pickChannels(label, name, ids, { hint, orAll }) {
  const value = input(name, { value: ids.join(" "), hidden: true });
  const chips = box("row chips");
  const write = () => (value.value = [...ids, search.value].join(" ").trim());
  /** @param {string[]} wanted */
  const hold = (wanted) => {
    ids = [...new Set(wanted)];
    /** @param {string} id */
    const chip = (id) =>
      button([unseen("Remove "), named(id), icon("cross")], () => choose(ids.filter((each) => each !== id)), "file");
    fill(chips, ids.map(chip));
  };
  /** @param {string[]} wanted */
  const choose = (wanted) => {
    hold(wanted);
    search.value = "";
    search.focus();
    write();
    value.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const { search, matches } = combobox("channels", ({ id }) => choose([...ids, id]), orAll ? [EVERY_CHANNEL] : []);
  search.addEventListener("input", write);
  value.addEventListener("change", () => hold(value.value.split(/[\s,]+/).filter(Boolean)));
  hold(ids);
  const element = field(label, search, hint, [value, matches]);
  element.querySelector(".control")?.after(chips);
  return element;
}
