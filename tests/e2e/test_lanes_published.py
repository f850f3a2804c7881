"""Published projects pass as many of their own tests inside a workspace as outside one."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

from fixtures.lanes import reinstall
from harness.roots import output_of
from harness.shared import CACHE, made_once, skip_outside_ci

OUTSIDE_ENV = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}", "PYTEST_ADDOPTS": ""}

# A Go module's and a jar's tests are run where their tools keep them, as a dependency of an empty project.
GO_CHECK = "go test -v {name} | grep -c '^--- PASS' | sed 's/$/ passed/'"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>acme</groupId><artifactId>published</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>{name}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>
    <dependency>
      <groupId>{name}</groupId><artifactId>{name}</artifactId><version>{version}</version><type>test-jar</type>
    </dependency>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>
    <configuration><dependenciesToScan><dependency>{name}:{name}</dependency></dependenciesToScan></configuration>
  </plugin></plugins></build>
</project>"""


@dataclass
class Lane:
    program: str
    download: str  # fills the folder `project`
    outside: str  # inside, Thimble works out the recipe for itself
    passed: str  # its first group counts tests, and any others count those among them that did not pass


LANES = {
    "npm": Lane(
        "npm",
        "npm pack --silent {name}@{version} && tar -xf *.tgz -C project --strip-components 1",
        "npm install --no-audit && npm test",
        r"(?:# pass|total \.+) +(\d+)",
    ),
    "pip": Lane(
        "pip",
        "pip download -q --no-deps --no-binary {name} {name}=={version} && tar xf *.gz -C project --strip-components 1",
        "python -m pytest",
        r"(\d+) passed",
    ),
    "go": Lane(
        "go",
        "cd project && go mod init published && go get -t {name}@{version} && mkdir .thimble && "
        "printf '#!/bin/sh\\n%s\\n' \"$GO_CHECK\" > .thimble/check && chmod +x .thimble/check",
        ".thimble/check",
        r"(\d+) passed",
    ),
    "cargo": Lane(
        "cargo",
        "cargo new -q --vcs none user && cd user && cargo add -q {name}@={version} && cargo vendor -q && "
        "cp -a vendor/{name}/. ../project",
        "cargo test",
        r"test result: ok\. (\d+) passed",
    ),
    "maven": Lane(
        "mvn",
        'echo "$POM" > project/pom.xml',
        "mvn --batch-mode --no-transfer-progress -Dmaven.repo.local=../repository test",
        r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$",
    ),
}


def slow(*row):
    return pytest.param(*row, marks=pytest.mark.slow)


PROJECTS = [
    ("npm", "concat-map", "0.0.1"),
    slow("npm", "deep-is", "0.1.4"),
    slow("npm", "minimist", "0.0.10"),
    ("pip", "inflection", "0.5.1"),
    slow("pip", "six", "1.17.0"),
    slow("go", "github.com/google/uuid", "v1.6.0"),
    slow("go", "github.com/dustin/go-humanize", "v1.0.1"),
    slow("cargo", "itoa", "1.0.9"),
    slow("cargo", "fnv", "1.0.7"),
    slow("maven", "commons-cli", "1.5.0"),
]


def download(lane, name, version):
    def fill(target):
        (target / "project").mkdir(parents=True)
        texts = {"GO_CHECK": GO_CHECK.format(name=name), "POM": POM.format(name=name, version=version)}
        output_of("bash", "-c", lane.download.format(name=name, version=version), cwd=target, env=OUTSIDE_ENV | texts)

    return made_once(CACHE / "published" / f"{name.replace('/', '-')}-{version}", fill) / "project"


def count_passed(lane, output):
    rows = [[int(number) for number in match.groups()] for match in re.finditer(lane.passed, output, re.MULTILINE)]
    return sum(total - sum(others) for total, *others in rows)


@pytest.mark.parametrize("lane_name, name, version", PROJECTS)
def test_same_tests_pass_inside_and_outside(request, coding, folder, lane_name, name, version):
    lane = LANES[lane_name]
    if not shutil.which(lane.program, path=OUTSIDE_ENV["PATH"]):
        skip_outside_ci(f"this machine has no {lane.program}")
    project = download(lane, name, version)
    copy = shutil.copytree(project, folder / "outside")
    outside = subprocess.run(["bash", "-c", lane.outside], cwd=copy, env=OUTSIDE_ENV, capture_output=True, text=True)
    expected = count_passed(lane, outside.stdout)
    assert expected > 0, outside.stdout + outside.stderr

    thimble = coding(project)
    if lane_name == "cargo":
        reinstall(thimble, request.getfixturevalue("installation_with_rust"))
    thimble.run("network", "lane", lane_name, "on")
    thimble.ask("!repo acme/shop")
    inside = thimble.ask("!test")
    assert count_passed(lane, re.sub(r"; tests: .*", "", inside)) == expected, inside
    print(f"{name} {version}: {expected} tests pass on both sides")
