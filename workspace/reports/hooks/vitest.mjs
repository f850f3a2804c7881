// A Vitest reporter. node.cjs has begun the report.
const report = Reflect.get(process, "thimbleReport");

/**
 * @param {string[]} names
 * @param {any} task
 */
function add(names, task) {
  const { state, errors = [] } = task.result || {};
  if (!task.tasks) return report.add(names, state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped");
  if (state === "fail" && errors.length > 0) report.add(names, "broken");
  for (const child of task.tasks) add([...names, child.name], child);
}

export default class {
  ended = false;

  /**
   * Until Vitest 3.
   * @param {any[]} files
   */
  onFinished(files = []) {
    if (this.ended) return;
    this.ended = true;
    for (const file of files) add([file.filepath, file.projectName], file);
    report.end();
  }

  /**
   * Since Vitest 3.
   * @param {any[]} modules
   */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
