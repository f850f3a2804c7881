// A Jest reporter. node.cjs has begun the report.
module.exports = class {
  /**
   * @param {unknown} _contexts
   * @param {any} results
   */
  onRunComplete(_contexts, results) {
    const report = Reflect.get(process, "thimbleReport");
    for (const file of results.testResults) {
      if (file.testExecError) report.add([file.testFilePath], "broken");
      for (const { ancestorTitles, title, status } of file.testResults) {
        const ran = status === "passed" || status === "failed";
        report.add([file.testFilePath, ...ancestorTitles, title], ran ? status : "skipped");
      }
    }
    report.end();
  }
};
