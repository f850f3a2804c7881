"""A small project of each further ecosystem is set up and checked by its files alone."""

import json
import re

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SIX_TEST = "import six\n\ndef test_six():\n    assert six.__version__ == '1.15.0'\n"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
HATCHLING = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
POETRY = """[tool.poetry]
name = "shop"
version = "1"
description = ""
authors = []
[tool.poetry.dependencies]
python = "^3.9"
[tool.poetry.group.dev.dependencies]
pytest = "*"
[tool.poetry.group.test]
optional = true
[tool.poetry.group.test.dependencies]
six = "1.15.0"
"""
DJANGO = {
    "requirements.txt": "django>=4.2,<5\n",
    "manage.py": "import os\nfrom django.core import management\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nmanagement.execute_from_command_line()\n",
    "settings.py": "SECRET_KEY = 'x'\nINSTALLED_APPS = ['django.contrib.staticfiles']\nSTATIC_URL = '/s/'\n"
    "STATIC_ROOT = 'collected'\nSTATICFILES_DIRS = ['static']\n"
    "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n"
    "STORAGES = {'staticfiles': {'BACKEND': 'django.contrib.staticfiles.storage.ManifestStaticFilesStorage'}}\n",
    "static/a.css": "",
    "tests.py": "from django.templatetags.static import static\nfrom django.test import TestCase\n\n"
    "class Case(TestCase):\n    def test_static(self):\n        static('a.css')\n",
}
DJANGO_CI = """on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: pip install -r requirements.txt
      - run: python manage.py migrate
      - run: python manage.py collectstatic --noinput
      - run: python manage.py test
"""
GRADLE = {
    "settings.gradle": "rootProject.name = 'shop'\n",
    "build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
    "dependencies { testImplementation 'junit:junit:4.13.2' }\ntest { testLogging { events 'passed' } }\n",
    "src/test/java/SumTest.java": "public class SumTest { @org.junit.Test public void sums() {} }",
    "gradlew": "#!/bin/sh\necho the wrapper cannot download; exit 1\n",
    ".github/workflows/ci.yml": "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    "      - run: ./gradlew test\n",
}
COMPOSER = {
    "repositories": [{"type": "path", "url": "vendored/money"}, {"packagist": False}],
    "require": {"acme/money": "1.0.0"},
    "scripts": {"test": "php test.php"},
}
NUMBER = {"is-number": "7.0.0"}

# For each: its files, and what its check prints when it passes.
PROJECTS = {
    "poetry": ({"pyproject.toml": POETRY, "test_six.py": SIX_TEST}, "1 passed"),
    "pipenv": ({"Pipfile": '[dev-packages]\nsix = "==1.15.0"\n', "test_six.py": SIX_TEST}, "1 passed"),
    "tox": (
        {"tox.ini": "[testenv]\ndeps =\n  pytest\n  six==1.15.0\ncommands = pytest\n", "test_six.py": SIX_TEST},
        "congratulations",
    ),
    "groups": (
        {"pyproject.toml": '[dependency-groups]\ntest = ["six==1.15.0"]\n', "test_six.py": SIX_TEST},
        "1 passed",
    ),
    "application": (
        {
            "pyproject.toml": PROJECT + 'dependencies = ["six==1.15.0"]\n' + HATCHLING,
            "requirements.txt": "",
            "test_six.py": SIX_TEST,
        },
        "1 passed",
    ),
    "cmake-option": (
        {"CMakeLists.txt": "project(shop NONE)\nif(SHOP_BUILD_TESTS)\nenable_testing()\nadd_test(a true)\nendif()\n"},
        "100% tests passed",
    ),
    "node-library": (
        {
            "package.json": json.dumps(
                {"main": "dist/a.js", "scripts": {"build": "cp -rT src dist", "test": "node ."}}
            ),
            "src/a.js": "console.log('it was built')\n",
            ".gitignore": "dist\n",
        },
        "it was built",
    ),
    "django": (DJANGO, "Ran 1 test"),
    "django-declared": (DJANGO | {".github/workflows/ci.yml": DJANGO_CI}, "Ran 1 test"),
    "bun": (
        {
            "package.json": json.dumps({"packageManager": "bun@1.3.0", "dependencies": NUMBER}),
            "a.test.js": "import is from 'is-number'\ntest('seven', () => expect(is(7)).toBe(true))\n",
        },
        "1 pass",
    ),
    "deno": (
        {
            "deno.json": json.dumps({"imports": {"is": "npm:is-number@7.0.0"}}),
            "a_test.js": "import is from 'is'\nDeno.test('seven', () => { if (!is(7)) throw Error() })\n",
        },
        "1 passed",
    ),
    "gradle": (GRADLE, "sums PASSED"),
    "meson": (
        {"meson.build": "project('s', 'c')\ntest('sum', executable('s', 's.c'))\n", "s.c": "int main(void) {}\n"},
        "Ok:",
    ),
    "composer": (
        {
            "composer.json": json.dumps(COMPOSER),
            "vendored/money/composer.json": json.dumps(
                {"name": "acme/money", "version": "1.0.0", "autoload": {"files": ["money.php"]}}
            ),
            "vendored/money/money.php": "<?php function price() { return 42; }",
            "test.php": "<?php require 'vendor/autoload.php'; echo 'price-', price();",
        },
        "price-42",
    ),
    "bundler": (
        {
            "Gemfile": "gem 'money', path: 'vendor/money'\n",
            "vendor/money/money.gemspec": "Gem::Specification.new('money', '1') "
            "{ |s| s.summary = 'm'; s.authors = ['m'] }\n",
            "vendor/money/lib/money.rb": "PRICE = 42\n",
            "test/price_test.rb": "require 'money'\nputs \"price-#{PRICE}\"\n",
        },
        "price-42",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_it_is_set_up_and_its_tests_pass(coding, name):
    files, printed = PROJECTS[name]
    reply = coding(files).ask("!test")
    assert "\npassed: " in reply and printed in reply, reply
    assert "failed: " not in reply and "Set-up failed" not in reply and "tool_missing" not in reply, reply


@pytest.mark.parametrize(
    ("requirements", "path", "made"),
    [
        ("flask", "shop/__init__.py", "from flask import Flask as App"),
        ("fastapi\nuvicorn", "src/shop/main.py", "from fastapi import FastAPI as App"),
    ],
    ids=["flask", "fastapi"],
)
def test_an_application_that_a_factory_makes_is_served(coding, requirements, path, made):
    factory = "def create_app():\n    app = App(*['shop'][: App.__name__ == 'Flask'])\n"
    factory += "    app.get('/')(lambda: 'the shop')\n    return app\n"
    thimble = coding({"requirements.txt": requirements, path: f"{made}\n{factory}app = create_app()\n"})
    port = re.search(r"(?:localhost|127\.0\.0\.1):(\d+)", thimble.ask("!dev"))[1]
    assert "the shop" in thimble.ask(f"!run curl -s http://127.0.0.1:{port}/")


def test_djangos_dev_server_has_its_static_files(coding):
    urls = "from django import http, urls\nfrom django.templatetags.static import static\n"
    urls += "urlpatterns = [urls.path('', lambda request: http.HttpResponse(static('a.css')))]\n"
    settings = DJANGO["settings.py"] + "ROOT_URLCONF = 'urls'\nALLOWED_HOSTS = ['*']\n"
    thimble = coding(DJANGO | {"settings.py": settings, "urls.py": urls})
    thimble.ask("!dev")
    assert "/s/a." in thimble.ask("!run curl -s http://127.0.0.1:8000/")


def test_a_go_modules_server_is_told_from_its_other_programs(coding):
    server = 'package main\nimport "net/http"\nfunc main() { http.ListenAndServe("127.0.0.1:8123", nil) }\n'
    files = {"go.mod": "module shop\n", "cmd/admin/main.go": "package main\nfunc main() {}\n"}
    assert "localhost:8123" in coding(files | {"cmd/web/main.go": server}).ask("!dev")


def test_plain_commands_use_the_environment_of_uv(coding):
    thimble = coding({"README.md": ""})
    project = PROJECT + 'dependencies = ["six==1.15.0"]\n[dependency-groups]\ntest = ["pytest"]\n'
    thimble.ask(f"!run cat > pyproject.toml <<'END'\n{project}END\nuv lock; git add -A; git commit -qm Lock; git push")
    thimble.remote.git("update-ref", "refs/heads/main", thimble.remote.branches("thimble")[0])
    plain = thimble.ask(f"!run cat > test_six.py <<'END'\n{SIX_TEST}END\npytest", thread="next")
    assert "1 passed" in plain, plain


def test_the_go_lane_is_on_by_need_unless_an_admin_has_switched_it_off(coding):
    test = 'package shop\nimport ("testing"; "github.com/google/uuid")\nfunc TestNew(t *testing.T) { uuid.New() }\n'
    module = "module shop\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n"
    thimble = coding({"go.mod": module, "shop_test.go": test})
    thimble.ask("!run go mod tidy")
    assert "passed: go" in thimble.ask("!test")
    thimble.run("network", "lane", "go", "off")
    refused = thimble.ask("!test", thread="off")
    assert "host_not_allowed" in refused and "lane go on" in refused


def test_gradles_wrapper_runs_without_its_download(coding):
    thimble = coding({"settings.gradle": "", "build.gradle": "plugins { id 'java' }\n"})
    url = "https://downloads.shop.test/gradle-8.11.1-bin.zip"
    made = thimble.ask(f"!run gradle wrapper --no-validate-url --gradle-distribution-url {url} && git add gradle*")
    assert "BUILD SUCCESSFUL" in made, made
    thimble.ask("!setup")
    assert "BUILD SUCCESSFUL" in thimble.ask("!run ./gradlew test")
