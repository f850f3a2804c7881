// The live tests of `thimble doctor`. They run in the service, so one that hangs holds none of the browser's connections.
import { call, notify, pause, problemOf } from "./api.js";

const [FIRST_POLL_MS, LONGEST_POLL_MS] = [40, 500];

/** @type {(name: string, asked: boolean, signal: AbortSignal) => Promise<Check>} */
async function runCheck(name, asked, signal) {
  signal.throwIfAborted();
  const ticket = await call("doctor.begin", { check: name, silent: !asked });
  const leave = () => notify("doctor.leave", ticket);
  if (signal.aborted) leave();
  signal.addEventListener("abort", leave);
  for (let ms = FIRST_POLL_MS; ; ms = Math.min(ms * 1.5, LONGEST_POLL_MS)) {
    await pause(ms);
    const result = await call("doctor.result", ticket, signal);
    if (!result) continue;
    signal.removeEventListener("abort", leave);
    return result;
  }
}

/**
 * Gives a function that runs the test, and ends its run before. `show` gets null while it runs, and then the newest
 * result alone. Only a test that somebody asked for posts in Slack.
 * @param {string} name
 * @param {AbortSignal} signal
 * @param {(result: Check | null, asked: boolean) => void} show
 */
export function tester(name, signal, show) {
  let newest = new AbortController();
  return async (asked = false) => {
    newest.abort();
    newest = new AbortController();
    const wanted = AbortSignal.any([signal, newest.signal]);
    show(null, asked);
    const result = await runCheck(name, asked, wanted).catch((error) => ({
      ok: false,
      untouched: false,
      detail: null,
      problem: problemOf(error),
    }));
    if (!wanted.aborted) show(result, asked);
  };
}
