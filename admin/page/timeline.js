// A thread's events in order of time, loaded a page at a time.
import { h } from "./dom.js";
import { eventsOf } from "./thread_events.js";

/** @typedef {import("./thread_events.js").ThreadEvent} ThreadEvent */
/** @typedef {{messages: number, steps: number, posts: number}} Cursor */

export const PAGE = 100;

/** Nodes stay as they are, so an update disturbs no selection, picture or open step. */
export class Timeline {
  element = h("ol", { class: "timeline" });
  /** Before this time, events of some kind have not been loaded. 0 once all have been. */
  horizon = 0;
  /** The ids up to which nothing more can change. @type {Cursor} */
  after = { messages: 0, steps: 0, posts: 0 };
  /** @type {Map<string, ThreadEvent & {node: HTMLElement}>} */
  #events = new Map();
  #context;
  #load;

  /** @param {ThreadState} first
   * @param {import("./thread_events.js").Context} context
   * @param {(range: {before_ms: number, after?: Cursor}) => Promise<ThreadState>} load */
  constructor(first, context, load) {
    this.#context = context;
    this.#load = load;
    this.horizon = this.#add(first);
    this.#advance([first]);
  }

  async loadEarlier() {
    this.horizon = this.#add(await this.#load({ before_ms: this.horizon + 1 }));
    this.#arrange();
  }

  /** Takes the newest page since `after`, and loads whatever lies between the two. @param {ThreadState} newest */
  async catchUp(newest) {
    const pages = [newest];
    for (let gap = this.#add(newest); gap; gap = this.#add(pages[0]))
      pages.unshift(await this.#load({ before_ms: gap + 1, after: this.after }));
    this.#advance(pages);
  }

  /** @param {ThreadState[]} pages */
  #advance(pages) {
    for (const kind of /** @type {const} */ (["messages", "steps", "posts"]))
      this.after[kind] = Math.max(this.after[kind], ...pages.map((page) => page[kind][0]?.id ?? 0));
    const running = pages.flatMap((page) => page.steps).filter((step) => !step.result);
    this.after.steps = Math.min(this.after.steps, ...running.map((step) => step.id - 1));
    this.#arrange();
  }

  /** Returns the time before which the page may have left events out, or 0. @param {ThreadState} page */
  #add(page) {
    const kinds = Object.entries(eventsOf(page, this.#context));
    for (const event of kinds.flatMap(([, events]) => events)) this.#put(event);
    return Math.max(...kinds.map(([kind, events]) => events.at(page.cut.includes(kind) ? -1 : PAGE - 1)?.at ?? 0));
  }

  /** @param {ThreadEvent} event */
  #put(event) {
    const known = this.#events.get(event.key);
    const node = known && known.version === event.version ? known.node : event.draw();
    event.refresh?.(node);
    if (node === known?.node) return;
    if (known?.node.querySelector("details[open]")) node.querySelector("details")?.setAttribute("open", "");
    known?.node.replaceWith(node);
    this.#events.set(event.key, { ...event, node });
  }

  #arrange() {
    const shown = [...this.#events.values()]
      .filter((event) => event.at >= this.horizon)
      .sort((a, b) => a.at - b.at || a.key.localeCompare(b.key, "en", { numeric: true }));
    shown.forEach(({ node }, index) => {
      const there = this.element.children[index] ?? null;
      if (there !== node) this.element.insertBefore(node, there);
    });
  }
}
