"""A .gitlab-ci.yml as a recipe, and as configuration that needs an approval."""

import json
import re
import subprocess

import pytest

from fixtures.git import shell
from harness.service import CLEAN_ENV, PROJECT
from harness.shared import from_npm

PIPELINE = """include: ops/shared.yml
variables:
  GREETING: from the pipeline
unit:
  extends: .in_api
  script:
    - python -m unittest discover -s checks
ship:
  environment: production
  script: touch /tmp/shipped && python -m unittest
last:
  script:
    - touch /tmp/shipped && python -m unittest -v
    - twine upload dist/*
"""
SHARED = """.in_api:
  before_script:
    - cd $CI_PROJECT_DIR/api
    - export MODE=exported
"""
CASE = """import os, unittest

class Pipeline(unittest.TestCase):
    def test_variables(self):
        self.assertEqual((os.environ["GREETING"], os.environ["MODE"]), ("from the pipeline", "exported"))
"""
FILES = {".gitlab-ci.yml": PIPELINE, "ops/shared.yml": SHARED, "ops/app.yml": "", "api/checks/test_it.py": CASE}


def test_a_pipeline_is_the_check_and_what_it_includes_needs_an_approval(coding):
    thimble = coding(FILES)
    checked = thimble.ask("!test")
    assert "passed: unit" in checked and "Ran 1 test" in checked, checked
    assert re.search(r"ship.*deploys", thimble.run("repo", "recipe", "acme/shop").stdout)

    shell(thimble, "! ls /tmp/shipped && echo 'a: b' >> ops/app.yml")
    assert "Pushed" in thimble.ask("!push Change the application")
    shell(thimble, "echo '    - env' >> ops/shared.yml")
    refused = thimble.ask("!push Change the pipeline")
    assert "approval_required" in refused and "ops/shared.yml" in refused


def test_the_ci_file_that_a_project_names_is_the_recipe_and_needs_an_approval(followed):
    files = FILES | {".gitlab-ci.yml": "unused: {script: pytest}\n", "ops/main.txt": PIPELINE}
    thimble, shop = followed("gitlab", files)
    assert "pytest" in thimble.run("repo", "recipe", shop.name).stdout
    shop.repo.ci_config_path = "ops/main.txt"
    recipe = thimble.run("repo", "recipe", shop.name).stdout
    assert "ops/main.txt" in recipe and "unittest discover" in recipe and "pytest" not in recipe

    def push_change(path, old):
        thimble.ask(f"!repo {shop.name}", thread=path)
        thimble.ask(f"!edit {path} {old} => changed", thread=path)
        return thimble.ask("!push Change", thread=path)

    assert "Pushed" in push_change("api/checks/test_it.py", "exported")
    for path, old in (("ops/main.txt", "production"), ("ops/shared.yml", "exported")):
        refused = push_change(path, old)
        assert "approval_required" in refused and path in refused, refused
    assert len(shop.repo.branches("thimble/")) == 1


def listed_by_gitlab_ci_local(folder, **variables):
    program = from_npm("gitlab-ci-local@4.63.0") / "node_modules/.bin/gitlab-ci-local"
    given = [f"--variable={name}={value}" for name, value in variables.items()]
    command = [program, "--list-json", *given]
    output = subprocess.run(command, cwd=folder, env=CLEAN_ENV, capture_output=True, text=True, check=True).stdout
    jobs = json.loads(output[re.search(r"^\[", output, re.MULTILINE).start() :])
    return {re.sub(r":? \[.*", "", job["name"]): job["when"] not in ("never", "manual") for job in jobs}


@pytest.mark.slow
def test_gitlab_ci_local_runs_the_same_jobs(coding, tmp_path):
    archive = (PROJECT / "tests/fuzz/corpus/declared/gitlab_rules.txt").read_text()
    files = dict(part.split("\n", 1) for part in re.split(r"^== ", archive, flags=re.MULTILINE)[1:])
    folder = tmp_path / "project"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run(["git", "init", "-q"], cwd=folder, env=CLEAN_ENV, check=True)
    theirs = listed_by_gitlab_ci_local(folder, CI_PIPELINE_SOURCE="merge_request_event", CI_COMMIT_BRANCH="")

    recipe = coding(files).run("repo", "recipe", "acme/shop").stdout
    ours = {name: not re.search(rf"{name}\b.*a merge request does not run it", recipe) for name in theirs}
    assert ours == theirs and set(theirs.values()) == {True, False}
