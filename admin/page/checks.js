// The live tests of `thimble doctor`.
import { call, problemOf } from "./api.js";

/** @type {(name: string) => Promise<Check>} */
export const runCheck = (name) =>
  call("doctor.run", { check: name }).then(
    ([result]) => result,
    (error) => ({ check: name, ok: false, detail: null, problem: problemOf(error) }),
  );

/** Whether it fails only because nobody has set it up yet. @type {(check: Check) => boolean} */
export const isUntouched = ({ problem }) => ["not_configured", "sandbox_off"].includes(problem?.code ?? "");
