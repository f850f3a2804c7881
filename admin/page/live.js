// Following the service. A browser has six connections for all of its tabs together, so only the tab that was used last
// may keep a request waiting. The others ask now and then, and hidden ones not at all.
import { call, pause, problemOf } from "./api.js";
import { box, fill, h } from "./dom.js";
import { region } from "./ui.js";

const FOLLOW_MS = 1000;
const [BRIEF_MS, RETRY_MS] = [1000, 3000];

const tabs = new BroadcastChannel("thimble.front");
/** Ends when another tab is used, or this one is hidden. */
let front = new AbortController();
front.abort();

function claimFront() {
  if (document.hidden) return front.abort();
  if (!front.signal.aborted) return;
  front = new AbortController();
  tabs.postMessage("claimed");
}

tabs.addEventListener("message", () => front.abort());
for (const event of ["focus", "pointerdown", "keydown", "hashchange", "visibilitychange"])
  addEventListener(event, claimFront, { capture: true });
claimFront();

/** Waits that long, and then until the tab can be seen. @param {number} ms */
async function rest(ms) {
  await pause(ms);
  if (document.hidden) await new Promise((shown) => addEventListener("visibilitychange", shown, { once: true }));
}

/** It gives undefined if `held` ends before the answer comes.
 * @type {<Name extends keyof Routes>(held: AbortSignal, route: Name, args: object, signal: AbortSignal) => Promise<Routes[Name] | undefined>} */
const callWhile = (held, route, args, signal) =>
  call(route, args, AbortSignal.any([signal, held])).catch((error) =>
    held.aborted && !signal.aborted ? undefined : Promise.reject(error),
  );

/** For a read that asks Slack or a forge, which may hang. A tab behind waits briefly, and tries again later,
 * with `again` as its arguments.
 * @type {<Name extends keyof Routes>(route: Name, args: object, signal: AbortSignal, again?: object) => Promise<Routes[Name]>} */
export async function callOutside(route, args, signal, again = args) {
  for (; ; args = again) {
    const held = front.signal.aborted ? AbortSignal.timeout(BRIEF_MS) : front.signal;
    const reply = await callWhile(held, route, args, signal);
    if (reply !== undefined) return reply;
    // Tabs that were opened together must not keep asking together.
    await rest(RETRY_MS * (0.5 + Math.random()));
  }
}

/** For a route that waits for news, unless it is given `wait: false`.
 * @type {<Name extends keyof Routes>(route: Name, args: object, signal: AbortSignal) => Promise<Routes[Name]>} */
export async function longPoll(route, args, signal) {
  const reply = await callWhile(front.signal, route, args, signal);
  if (reply !== undefined) return reply;
  await rest(FOLLOW_MS);
  return call(route, { ...args, wait: false }, signal);
}

/**
 * A region that follows what `load` gives for as long as it is on the page. It is drawn again only when that changes.
 * @template State
 * @param {() => Promise<State>} load
 * @param {(state: State, reload: Reload) => Child} draw
 */
export function liveRegion(load, draw, everyMs = FOLLOW_MS) {
  const trouble = h("div", { class: "outcome", role: "status" });
  /** @type {string | undefined} */
  let shown;
  const element = region(async (reload) => {
    const state = await load();
    shown = JSON.stringify(state);
    return [trouble, draw(state, reload)];
  });
  const look = async () => {
    const changed = JSON.stringify(await load()) !== shown || !trouble.isConnected;
    fill(trouble);
    if (changed) await element.reload();
  };
  /** @param {unknown} error */
  const warn = (error) =>
    trouble.firstChild ?? fill(trouble, box("hint", `This may be out of date: ${problemOf(error).reason}.`));
  const follow = async () => {
    for (await rest(everyMs); element.isConnected; await rest(everyMs)) if (shown) await look().catch(warn);
  };
  follow();
  return element;
}
