"""Lanes whose registries the tests cannot reach. The clients are real; a proxy on loopback stands in for every host."""

import hashlib
import json
import shutil
import subprocess

import pytest

from harness.certificates import Certificate
from harness.service import CLEAN_ENV
from harness.shared import skip_outside_ci
from standins.packages import pom, zip_of
from standins.sandbox_registry import Registry
from standins.sandbox_web import UpstreamProxy

BUILD_GEM = """
require "rubygems/package"
spec = Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors = "abbrev", "0.1.2", "a", ["a"] }
Gem::Package.build(spec, true)
File.binwrite("spec.rz", Zlib::Deflate.deflate(Marshal.dump(spec)))
"""


class EveryHost(dict):
    """The proxy's routes: a server with the same pages for whichever name is asked for."""

    def __init__(self, folder, serve, pages):
        self.folder, self.serve, self.pages = folder, serve, pages
        self.authority = Certificate(folder, "authority.test")

    def __contains__(self, target):
        return True

    def __missing__(self, target):
        name = target.split(":")[0]
        self[target] = self.serve(Registry(name, Certificate(self.folder, name, issuer=self.authority)))
        self[target].pages = self.pages
        return self[target]

    def asked_for(self, end):
        return {target for target, site in self.items() if any(path.endswith(end) for path in site.requests)}


class ByEnding(dict):
    """Pages that are found under any prefix."""

    def get(self, path, default=None):
        return next((page for end, page in self.items() if path.endswith(end)), default)


def deno_pages():
    source = b"export const word = 42;"
    manifest = {"/mod.ts": {"size": len(source), "checksum": f"sha256-{hashlib.sha256(source).hexdigest()}"}}
    return {
        "/@std/bytes/meta.json": json.dumps({"versions": {"1.0.2": {}}}),
        "/@std/bytes/1.0.2_meta.json": json.dumps({"manifest": manifest, "exports": {".": "./mod.ts"}}),
        "/@std/bytes/1.0.2/mod.ts": source,
    }


def pages_for(kit, folder):
    subprocess.run([kit / "bin/ruby", "-e", BUILD_GEM], cwd=folder, env=CLEAN_ENV, check=True, capture_output=True)
    gem = (folder / "abbrev-0.1.2.gem").read_bytes()
    info = f"---\n0.1.2 |checksum:{hashlib.sha256(gem).hexdigest()}\n"
    library = {"name": "psr/log", "version": "1.1.4", "dist": {"type": "zip", "url": "https://files.test/log.zip"}}
    plugin = "com.dorongold.task-tree"
    jar = zip_of(
        {f"META-INF/gradle-plugins/{plugin}.properties": "implementation-class=org.gradle.api.plugins.BasePlugin"}
    )
    return ByEnding(
        {
            "/versions": f"---\nabbrev 0.1.2 {hashlib.md5(info.encode()).hexdigest()}\n",
            "/info/abbrev": info,
            "/abbrev-0.1.2.gemspec.rz": (folder / "spec.rz").read_bytes(),
            "/abbrev-0.1.2.gem": gem,
            **deno_pages(),
            "/packages.json": json.dumps({"packages": {"psr/log": {"1.1.4": library}}}),
            "/log.zip": zip_of({"log/a.php": ""}),
            "/opentest4j-1.3.0.pom": pom("org.opentest4j", "opentest4j", "1.3.0"),
            # Under the portal's prefix only.
            f"/m2/com/dorongold/task-tree/{plugin}.gradle.plugin/2.1.1/{plugin}.gradle.plugin-2.1.1.pom": pom(
                plugin, f"{plugin}.gradle.plugin", "2.1.1", ""
            ),
            f"/{plugin}.gradle.plugin-2.1.1.jar": jar,
            "-bin.zip": b"a distribution",
        }
    )


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_deno_rubygems_gradle_and_composer_lanes_are_learnt_from_their_clients(new_thimble, serve, folder):
    if not shutil.which("micromamba"):
        skip_outside_ci("these clients come from conda-forge, and this machine has no micromamba")
    kit = folder / "kit"
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", kit, "--override-channels", "-c", "conda-forge"]
    subprocess.run([*create, "deno", "ruby", "gradle"], check=True)
    hosts = EveryHost(folder, serve, pages_for(kit, folder))
    proxy = serve(UpstreamProxy(hosts, "ann:word"))
    thimble = new_thimble(
        {"https_proxy": f"http://ann:word@127.0.0.1:{proxy.port}", "SSL_CERT_FILE": str(hosts.authority.path)}
    )
    report = thimble.run("sandbox", "install", "--bind", kit).stdout

    lanes = json.loads((thimble.state / "install/install.json").read_text())["lanes"]
    expected = {
        "deno": ["/mod.ts"],
        "rubygems": [".gem", "/info/abbrev"],
        "gradle": ["1.3.0.pom", "2.1.1.jar", "-bin.zip"],
    }
    if shutil.which("composer", path=CLEAN_ENV["PATH"]):
        expected["composer"] = ["/packages.json", "/log.zip"]
    for lane, files in expected.items():
        for file in files:
            assert hosts.asked_for(file) and hosts.asked_for(file) <= set(lanes[lane]["hosts"]), file + report
