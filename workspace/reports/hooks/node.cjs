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
 * Adds the runner's own reporter, unless the command names one, and ours.
 * @param {string} option
 * @param {string[]} ours
 */
function addReporter(option, ...ours) {
  const hasOne = process.argv.some((argument) => argument.split("=")[0] === option);
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...(hasOne ? [] : [`${option}=default`]), ...ours);
}

/**
 * Jest and Vitest describe a file's tests alike.
 * @param {Report} report
 * @param {string} path
 * @param {any[]} tests
 */
function addTests(report, path, tests) {
  for (const { ancestorTitles, title, status } of tests)
    report.add([path, ...ancestorTitles, title], status === "passed" || status === "failed" ? status : "skipped");
}

/** Jest loads this file as its reporter, in a process that has it loaded already. */
function watchJest() {
  const report = begin("jest");
  module.exports = class {
    /** @type {(contexts: unknown, results: any) => void} */
    onRunComplete = (_contexts, results) => {
      for (const file of results.testResults) {
        if (file.testExecError) report.add([file.testFilePath], "broken");
        addTests(report, file.testFilePath, file.testResults);
      }
      report.end();
    };
  };
  addReporter("--reporters", `--reporters=${__filename}`);
}

/** Vite may refuse to load a reporter from outside the project, so we ask for Vitest's own JSON. */
function watchVitest() {
  if (process.argv.some((argument) => /^(--outputFile(=|$|\.json)|(--reporter=)?json$)/.test(argument))) return;
  const report = begin("vitest");
  const path = `${__dirname}/vitest-${process.pid}.json`;
  addReporter("--reporter", "--reporter=json", `--outputFile.json=${path}`);
  process.on("exit", () => {
    try {
      for (const { name, status, assertionResults } of JSON.parse(fs.readFileSync(path, "utf8")).testResults) {
        const isExplained = assertionResults.some((/** @type {any} */ test) => test.status === "failed");
        if (status === "failed" && !isExplained) report.add([name], "broken");
        addTests(report, name, assertionResults);
      }
      report.end();
    } catch {
      // The report stays without its end.
    }
  });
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
  else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) watchJest();
  else if (script.endsWith("/vitest/vitest.mjs")) watchVitest();
}

try {
  hookRunner();
} catch {
  // A runner that we cannot hook must still run. Then only its exit status is known.
}
