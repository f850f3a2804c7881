// The live tests of `thimble doctor`.
import { call, problemOf } from "./api.js";

/** Only a test that somebody asked for posts in Slack. @type {(name: string, asked?: boolean) => Promise<Check>} */
export const runCheck = (name, asked = false) =>
  call("doctor.run", { check: name, silent: !asked }).then(
    ([result]) => result,
    (error) => ({ check: name, ok: false, detail: null, problem: problemOf(error) }),
  );

/** Whether it fails only because nobody has set it up yet. @type {(check: Check) => boolean} */
export const isUntouched = ({ problem }) => ["not_configured", "sandbox_off"].includes(problem?.code ?? "");
