// Loaded into every Node process of a check. In a test runner's, it has the results written down.
const fs = require("fs");

/** @typedef {"passed" | "failed" | "skipped" | "broken"} Status */
/** @typedef {{add: (names: string[], status: Status) => void, end: () => void}} Report */

/**
 * Begins a report, and keeps the hooks from whatever the tests start.
 * @param {string} runner
 * @returns {Report}
 */
function begin(runner) {
  const options = (process.env.NODE_OPTIONS || "").replace(`--require ${__filename}`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  process.env.THIMBLE_REPORTING = "1";

  const file = fs.openSync(`${__dirname}/runs/${Date.now()}000-${process.pid}.${runner}.events`, "a");
  // Tests may replace these.
  const { writeSync } = fs;
  const { stringify } = JSON;
  return {
    add(names, status) {
      const name = names.filter(Boolean).join(" > ");
      writeSync(file, stringify({ name, status }).replace(/\\u(0000|d[89a-f]..)/g, "\\ufffd") + "\n");
    },
    end: () => void writeSync(file, '{"end":true}\n'),
  };
}

/**
 * Adds our reporter to the runner's arguments. It finds the report on `process`.
 * @param {string} runner
 * @param {string} option
 * @param {string} reporter
 */
function addReporter(runner, option, reporter) {
  Object.defineProperty(process, "thimbleReport", { value: begin(runner) });
  const hasOne = process.argv.some((argument) => argument.split("=")[0] === option);
  const added = [...(hasOne ? [] : ["default"]), `${__dirname}/${reporter}`].map((name) => `${option}=${name}`);
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

/**
 * Mocha takes only one reporter, so we listen to its runner.
 * @param {string} folder
 */
function watchMocha(folder) {
  const mocha = require(folder);
  const { prototype } = mocha.Runner || mocha.default.Runner;
  const { emit } = prototype;
  /** @type {Report} */
  let report;
  /** @type {unknown} */
  let first;
  /** @type {(event: string, ...values: any[]) => boolean} */
  prototype.emit = function (event, ...values) {
    if (event === "start" && !first) [first, report] = [this, begin("mocha")];
    // With --bail, the tests after a failure are in no report.
    const bailed = event === "end" && this.failures && this.suite.bail();
    if (this === first && event === "end" && !bailed) report.end();
    if (this === first && ["pass", "fail", "pending"].includes(event)) {
      const [test] = values;
      const failure = test.type === "hook" ? "broken" : "failed";
      report.add([test.file, test.fullTitle()], event === "fail" ? failure : event === "pass" ? "passed" : "skipped");
    }
    return emit.call(this, event, ...values);
  };
}

/**
 * @param {string[]} names
 * @param {string} event
 * @param {any} test
 * @param {Report} report
 */
function addNodeTest(names, event, test, report) {
  const details = test.details || {};
  const isFile = test.nesting === 0 && String(test.file).endsWith(test.name);
  const path = [test.file, ...(isFile ? [] : [...names.slice(0, test.nesting), test.name])];
  if (test.skip || test.todo) report.add(path, "skipped");
  else if (event === "test:pass" && details.type !== "suite") report.add(path, "passed");
  else if (event === "test:fail" && details.type !== "suite") report.add(path, isFile ? "broken" : "failed");
  else if (event === "test:fail" && details.error.failureType !== "subtestsFailed") report.add(path, "broken");
}

/** A reporter in NODE_OPTIONS clashes with one in the command, so we listen to the stream that reporters read. */
function watchNodeTests() {
  const report = begin("node");
  const { prototype } = require("stream").Readable;
  const { emit } = prototype;
  /** @type {string[]} */
  const names = [];
  /** @type {(event: string | symbol, ...values: any[]) => boolean} */
  prototype.emit = function (event, ...values) {
    const [test] = values;
    if (event === "test:start") names[test.nesting] = test.name;
    else if (event === "test:pass" || event === "test:fail") addNodeTest(names, event, test, report);
    else if (event === "test:diagnostic" && !test.file && test.message.startsWith("duration_ms")) report.end();
    return emit.call(this, event, ...values);
  };
}

function hookRunner() {
  const runsNoTests = /^(-h|--help|--version|--listTests|--showConfig|--clearCache|--init|list|bench|init)$/;
  if (process.env.THIMBLE_REPORTING || process.argv.slice(2).some((argument) => runsNoTests.test(argument))) return;
  if (process.execArgv.includes("--test")) return watchNodeTests();
  const script = fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(script);
  if (mocha) watchMocha(mocha[1]);
  else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script))
    addReporter("jest", "--reporters", "jest.cjs");
  else if (script.endsWith("/vitest/vitest.mjs")) addReporter("vitest", "--reporter", "vitest.mjs");
}

try {
  hookRunner();
} catch {
  // A runner that we cannot hook must still run. Then only its exit status is known.
}
