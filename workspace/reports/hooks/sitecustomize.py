"""Loaded into every Python process of a check. In a test runner's, it has the results written down.

It must load in Python 3.6, and quickly, so it does not import `typing`."""

import os
import sys
import time
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
else:
    Any = object

FOLDER = os.path.dirname(__file__)


class Report:
    """Begins a report, and keeps the hooks from whatever the tests start."""

    is_open = False

    def __init__(self, runner: str) -> None:
        Report.is_open = True
        os.environ["THIMBLE_REPORTING"] = "1"
        paths = [path for path in os.environ.pop("PYTHONPATH", FOLDER).split(":") if path != FOLDER]
        if paths:
            os.environ["PYTHONPATH"] = ":".join(paths)
        self.path = f"{FOLDER}/runs/{int(time.time() * 1e6)}.{runner}.events"
        self.statuses: "dict[str, str]" = {}  # noqa: UP037
        open(self.path, "w").close()

    def end(self, is_whole: bool = True) -> None:
        import json

        Report.is_open = False
        with open(self.path, "w", encoding="utf-8", errors="replace") as file:
            for name, status in self.statuses.items():
                print(json.dumps({"name": name.replace("\0", " "), "status": status}, ensure_ascii=False), file=file)
            if is_whole:
                print('{"end": true}', file=file)


class PytestPlugin:
    def __init__(self, config: Any) -> None:
        self.root = str(config.rootdir)
        self.report = Report("pytest")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.report.statuses[f"{self.root}/{report.nodeid}"] = "broken" if report.failed else "skipped"

    def pytest_runtest_logreport(self, report: Any) -> None:
        name, statuses = f"{self.root}/{report.nodeid}", self.report.statuses
        counts = report.failed or report.skipped or (report.passed and report.when == "call")
        if counts and statuses.get(name) != "failed":
            statuses[name] = report.outcome

    def pytest_sessionfinish(self, session: Any) -> None:
        # pytest.exit() ends the session from within a test.
        began = sum(status != "broken" for status in self.report.statuses.values())
        if session.testsfailed or began >= session.testscollected:
            self.report.end()


def pytest_configure(config: Any) -> None:
    if not Report.is_open and not config.option.collectonly:
        config.pluginmanager.register(PytestPlugin(config))


def hook_pytest(module: Any) -> None:
    module.default_plugins += (__name__,)


def unittest_statuses(result: Any) -> "dict[str, str]":
    statuses = {test.id(): "skipped" for test, _ in result.skipped + result.expectedFailures}
    for test in [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses:
        statuses[test.id()] = "broken" if type(test).__name__ in ("_FailedTest", "_ErrorHolder") else "failed"
        if type(test).__name__ == "_SubTest":
            statuses[test.test_case.id()] = "failed"
    return statuses


def hook_unittest(module: Any) -> None:
    result_type = module.TestResult
    start_run, start_test, stop_run = result_type.startTestRun, result_type.startTest, result_type.stopTestRun

    def on_start_run(result: Any) -> None:
        if not Report.is_open:
            result.thimble_report = Report("unittest")
        start_run(result)

    def on_start_test(result: Any, test: Any) -> None:
        if hasattr(result, "thimble_report"):
            result.thimble_report.statuses[test.id()] = "passed"
        start_test(result, test)

    def on_stop_run(result: Any) -> None:
        if hasattr(result, "thimble_report"):
            result.thimble_report.statuses.update(unittest_statuses(result))
            result.thimble_report.end(is_whole=not result.shouldStop)
        stop_run(result)

    result_type.startTestRun, result_type.startTest, result_type.stopTestRun = on_start_run, on_start_test, on_stop_run


def hook_tox(_module: Any) -> None:
    """tox gives its commands an environment of its own making."""

    def on_event(event: str, values: "tuple[Any, ...]") -> None:
        env = values[3] if event == "subprocess.Popen" else None
        if isinstance(env, dict) and FOLDER not in env.get("PYTHONPATH", ""):
            env["PYTHONPATH"] = ":".join(filter(None, [FOLDER, env.get("PYTHONPATH")]))

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(on_event)


class AfterImport:
    """Runs a hook once its module has been imported, so that other programs import nothing for it."""

    def __init__(self) -> None:
        self.hooks = {"_pytest.config": hook_pytest, "unittest.result": hook_unittest, "tox": hook_tox}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path, target) if name in self.hooks else None
        if spec and spec.loader:
            load, hook = spec.loader.exec_module, self.hooks[name]

            def load_and_hook(module: Any) -> None:
                load(module)
                hook(module)

            spec.loader.exec_module = load_and_hook
        return spec


def run_hidden_sitecustomize() -> None:
    """This file stands before the environment's own."""
    sys.path[:] = [path for path in sys.path if path != FOLDER]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if "THIMBLE_REPORTING" not in os.environ:
    sys.meta_path.insert(0, AfterImport())
run_hidden_sitecustomize()
