"""Private registries, download-only hosts and clients' trust in the gateway. Every registry is the test's own."""

import base64
import json
import os
import secrets
import shutil
import struct
import subprocess
import urllib.request

import pytest

from fixtures.sandbox import amend_installation
from fixtures.spares import wait_for_base
from harness.certificates import Certificate
from harness.gitea import Gitea
from harness.registries import try_registry
from harness.service import CLEAN_ENV, OPENER, PROGRAM
from harness.shared import from_npm, need_node
from harness.waiting import free_port, wait_until
from standins.model import call
from standins.packages import go_module, npm_archive, pom, tar_of, wheel
from standins.sandbox_registry import Registry

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a mount namespace")
PUBLISH = "cd $(mktemp -d) && npm init -y --scope @acme >/dev/null && npm publish --//{}:_authToken=mine"
JAVA = """class Get { public static void main(String[] a) throws Exception {
    System.out.println(new String(java.net.URI.create(a[0]).toURL().openStream().readAllBytes())); } }"""


def run(thimble, command, *options, thread="main"):
    """The command's output, once it has succeeded."""
    reply = thimble.ask(f'!run ({command}) && echo "exit $?."', *options, thread=thread)
    assert "exit 0." in reply, reply
    return reply


def assert_nowhere(thimble, *values):
    """The state folder holds the installation, the store, the download cache and every workspace's disk."""
    unpacked = thimble.folder / "unpacked"
    unpacked.mkdir()
    thimble.run("backup", thimble.folder / "backup.tar")
    subprocess.run(["tar", "-xf", thimble.folder / "backup.tar", "-C", unpacked], check=True)
    patterns = [f"--regexp={value}" for value in values]
    found = subprocess.run(["grep", "-rlF", *patterns, thimble.state, unpacked, thimble.log_path], capture_output=True)
    assert not found.stdout, found.stdout


def give_names_to_loopback(thimble, *names):
    """For this installation's processes alone."""
    hosts = thimble.folder / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {' '.join(names)}\n")
    thimble.program = thimble.folder / "thimble-with-hosts"
    inner = f'mount --bind {hosts} /etc/hosts && exec {PROGRAM} "$@"'
    thimble.program.write_text(f"#!/bin/sh\nexec unshare --mount sh -c '{inner}' sh \"$@\"\n")
    thimble.program.chmod(0o755)


@as_root
def test_the_machines_registries_work_with_their_logins_outside_the_workspace(new_thimble, new_remote, serve):
    token, password, in_path = secrets.token_hex(12), secrets.token_hex(12), "glpat" + "-" + "abcdefghij" * 2
    pair = base64.b64encode(f"ann:{password}@".encode()).decode()
    mirror = serve(Registry("mirror.test"))
    mirror.logins = {
        "/scoped/": f"Bearer {token}",
        "/simple/": f"Basic {pair}",
        "/maven/": f"Basic {pair}",
        "/go/": "-",
    }
    mirror.publish_wheel("six", "1.16.0")
    for mirror.prefix, name in [(f"/{in_path}/npm", "is-number"), ("/scoped", "@acme/price")]:
        mirror.publish_npm(name, "7.0.0")
    mirror.pages["/maven/org/apache/apache/33/apache-33.pom"] = pom("org.apache", "apache", "33")
    host = mirror.target
    thimble = new_thimble({"PIP_INDEX_URL": f"http://ann:{password}%40@{host}/simple", "GOPROXY": f"{mirror.url}/go"})
    give_names_to_loopback(thimble, "mirror.test")
    npmrc = [
        f"registry={mirror.url}/{in_path}/npm/",
        f"@acme:registry = {mirror.url}/scoped/",
        f"//{host}/scoped/:_authToken=${{TOKEN}}",
    ]
    (thimble.folder / ".npmrc").write_text("\r\n".join(npmrc))
    (thimble.folder / ".m2").mkdir()
    server = (
        f"<servers><server><id>ours</id><username>ann</username><password>{password}@</password></server></servers>"
    )
    mirrors = f"<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{mirror.url}/maven</url></mirror></mirrors>"
    (thimble.folder / ".m2/settings.xml").write_text(f"<settings>{server}{mirrors}</settings>")
    (thimble.folder / ".netrc").write_text(f"machine mirror.test login bob password {password}")
    (thimble.folder / ".cargo").mkdir()
    cargo = f'[source.crates-io]\nreplace-with = "ours"\n[registries.ours]\nindex = "sparse+{mirror.url}/cargo/"\n'
    (thimble.folder / ".cargo/config.toml").write_text(cargo)
    (thimble.folder / ".cargo/credentials.toml").write_text(f'[registries.ours]\ntoken = "{token}"\n')
    thimble.env |= {"MAVEN_OPTS": f"-Duser.home={thimble.folder}", "TOKEN": token}
    report = thimble.run("sandbox", "install").stdout

    lanes = json.loads((thimble.state / "install/install.json").read_text())["lanes"]
    for name in {"npm", "pip"} | lanes.keys() & {"maven"}:
        assert lanes[name] == {"hosts": [host]}, report
    assert "go" not in lanes or lanes["go"]["problem"]["code"] == "bad_credentials", report

    thimble.start().grant("acme/shop", new_remote("shop", {"README.md": ""}))
    thimble.run("sandbox", "enable", "--confirm-ready")
    reply = run(
        thimble,
        "npm install is-number @acme/price && node -r is-number -r @acme/price -e 0"
        " && pip install six && python -m six",
    )
    assert "is-number is 7.0.0\n@acme/price is 7.0.0" in reply
    thimble.run("network", "lane", "cargo", "on")
    thimble.run("network", "lane", "go", "on")
    run(thimble, f"grep {mirror.url}/cargo/ ~/.cargo/config.toml && curl -s {mirror.url}/cargo/a {mirror.url}/go/a")
    sent = {each.path: each.headers["Authorization"] for each in mirror.seen}
    assert (sent["/cargo/a"], base64.b64decode(sent["/go/a"][6:])) == (token, f"bob:{password}".encode())
    assert "upload_not_allowed" in thimble.ask("!run " + PUBLISH.format(f"{host}/scoped/"))
    assert "upload_not_allowed" in thimble.ask("!run cd $(mktemp -d) && npm init -y --scope @acme && npm publish")
    assert mirror.uploads == []
    values = [token, password, in_path, pair]
    assert not any(value in report + thimble.run("network", "list").stdout for value in values)
    assert_nowhere(thimble, *values)


def test_an_admins_registry_serves_its_agent_until_it_is_removed(coding, serve, folder):
    token, certificate = secrets.token_hex(16), Certificate(folder, "packages.test")
    registry = serve(Registry("packages.test", certificate, token, "/npm"))
    registry.publish_npm("@acme/price", "1.0.0")
    url = f"{registry.url}/npm/"
    thimble = coding()
    amend_installation(thimble, ca_bundle=str(certificate.path))
    thimble.run("agent", "set", "other")
    thimble.grant("acme/shop", thimble.remote, "--agent", "other")
    run(thimble, "! grep -s @acme ~/.npmrc")
    for wrong, words in [(["--scope", "acme"], "such as @acme"), (["--agent", "nobody"], "no agent is named")]:
        assert words in try_registry(thimble, "ours", "npm", url, token, *wrong).stderr
    assert "holds no token" in try_registry(thimble, "ours", "npm", url, "\n").stderr

    options = ["--scope", "@acme", "--agent", "default"]
    try_registry(thimble, "ours", "npm", url, "not-the-token", *options).check_returncode()
    assert "bad_credentials" in thimble.ask("!run npm view @acme/price")
    try_registry(thimble, "ours", "npm", url, f"\ufeff{token}\r\n", *options).check_returncode()
    assert "@acme/price is 1.0.0" in run(thimble, "npm install --no-audit @acme/price && node -r @acme/price -e 0")
    assert "upload_not_allowed" in thimble.ask("!run " + PUBLISH.format(f"{registry.target}/npm/"))
    assert "host_not_allowed" in thimble.ask(f"!run curl -sS {url}@acme/price", "--agent", "other", thread="other")
    assert [(row["url"], row["token"]) for row in thimble.json("registry", "list")] == [(url, True)]
    assert token not in thimble.run("rules", "export").stdout + thimble.run("history").stdout
    assert_nowhere(thimble, token)

    thimble.run("registry", "remove", "ours")
    run(thimble, "! grep -s @acme ~/.npmrc")
    assert "host_not_allowed" in thimble.ask(f"!run curl -sS {url}@acme/price")
    assert registry.uploads == []


def test_a_base_ends_with_its_registry(coding):
    thimble = coding({"README.md": "", ".thimble/setup": "date +%N > ~/made"})
    try_registry(thimble, "ours", "npm", "https://packages.test/", "a-token", "--scope", "@acme").check_returncode()
    thimble.run("network", "allow", "packages.test", "--internal", "--address", "127.0.0.1")
    thimble.configure(spares=True)
    run(thimble, "true")
    wait_for_base(thimble)
    made = run(thimble, "cat ~/made", thread="a").splitlines()[-3:]
    assert run(thimble, "cat ~/made", thread="b").splitlines()[-3:] == made
    thimble.run("registry", "remove", "ours")
    assert run(thimble, "cat ~/made", thread="c").splitlines()[-3:] != made


def test_every_client_trusts_a_download_only_host_and_only_a_tunnel_takes_uploads(coding, serve, folder):
    certificate = Certificate(folder, "files.test")
    site = serve(Registry("files.test", certificate))
    site.pages["/"] = "well-met"
    thimble = coding({"Get.java": JAVA})
    amend_installation(thimble, ca_bundle=str(certificate.path))
    place = [site.target, "--internal", "--address", "127.0.0.1"]
    thimble.run("network", "allow", *place, "--download-only")
    url = f"{site.url}/"
    clients = [
        f"curl -sS {url}",
        f"env -i /usr/bin/curl -sS {url}",
        f"node -e 'fetch(\"{url}\").then(r => r.text()).then(console.log)'",
        f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{url}\").read())'",
        f"$CHROME_BIN --headless --dump-dom {url} 2>/dev/null",
    ]
    toolchains = json.loads((thimble.state / "install/install.json").read_text())["toolchains"]
    clients += [f"{each['bin']}/java Get.java {url}" for each in toolchains if each["tool"] == "java"]
    reply = run(thimble, " && ".join(clients))
    assert reply.count("well-met") == len(clients), reply
    assert "Picked up" not in reply

    upload = f"!run curl -sS --data-binary @Get.java {url}"
    assert "upload_not_allowed" in thimble.ask(upload)
    assert site.uploads == []
    thimble.run("network", "allow", *place)
    thimble.ask(f"!allow {site.target}")
    assert [host["access"] for host in thimble.json("network", "list")["hosts"]] == ["tunnel"]
    assert "upload_not_allowed" not in thimble.ask(upload)
    assert len(site.uploads) == 1


def test_a_screenshot_loads_from_a_download_only_host(coding, serve, folder, model):
    certificate = Certificate(folder, "files.test")
    site = serve(Registry("files.test", certificate))
    site.pages["/a.png"] = b"a picture"
    files = {"index.html": f'<img src="{site.url}/a.png">', ".thimble/dev": "python3 -m http.server 8123"}
    thimble = coding(files, env=model.env)
    amend_installation(thimble, ca_bundle=str(certificate.path))
    thimble.run("network", "allow", site.target, "--download-only", "--internal", "--address", "127.0.0.1")
    model.script(call("screenshot", url="/"), "Done.")
    thimble.ask("Show me.")
    assert "/a.png" in site.requests, model.results


def upload(url, data, authorization, kind="application/octet-stream", method="PUT"):
    headers = {"Authorization": authorization, "Content-Type": kind}
    with OPENER.open(urllib.request.Request(url, data, headers, method=method), timeout=60) as response:
        return response.read()


def publish_npm(url, name, authorization):
    archive = npm_archive(name, "1.0.0")
    file = f"{name}-1.0.0.tgz"
    digest = subprocess.check_output(["openssl", "sha512", "-binary"], input=archive)
    dist = {"integrity": "sha512-" + base64.b64encode(digest).decode(), "tarball": f"{url}{name}/-/{file}"}
    release = {"name": name, "version": "1.0.0", "dist": dist}
    attachments = {file: {"data": base64.b64encode(archive).decode(), "length": len(archive)}}
    body = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}, "_attachments": attachments}
    upload(url + name.replace("/", "%2f"), json.dumps(body).encode(), authorization, "application/json")


def publish_to_gitea(root, authorization):
    publish_npm(f"{root}/npm/", "@acme/price", authorization)
    archive = wheel("price", "1.0.0")
    digest = subprocess.check_output(["sha256sum"], input=archive).split()[0]
    parts = {'"name"': b"price", '"version"': b"1.0.0", '"sha256_digest"': digest}
    parts['"content"; filename="price-1.0.0-py3-none-any.whl"'] = archive
    form = b"".join(
        f"--cut\r\nContent-Disposition: form-data; name={name}\r\n\r\n".encode() + value + b"\r\n"
        for name, value in parts.items()
    )
    upload(f"{root}/pypi", form + b"--cut--\r\n", authorization, "multipart/form-data; boundary=cut", "POST")
    upload(f"{root}/go/upload", go_module("example.com/acme/price", "v1.0.0"), authorization)
    upload(f"{root}/maven/acme/price/1.0/price-1.0.pom", pom("acme", "price", "1.0").encode(), authorization)
    crate = tar_of(
        {"price-1.0.0/Cargo.toml": '[package]\nname = "price"\nversion = "1.0.0"\n', "price-1.0.0/src/lib.rs": ""}
    )
    about = json.dumps({"name": "price", "vers": "1.0.0", "deps": [], "features": {}}).encode()
    upload(
        f"{root}/cargo/api/v1/crates/new",
        b"".join(struct.pack("<I", len(part)) + part for part in (about, crate)),
        authorization,
    )


@pytest.fixture
def packages_in_gitea(gitea_program, folder):
    """A private organisation with a repository, and the package `price` of each kind."""
    (folder / "forge").mkdir()
    gitea = Gitea(gitea_program, folder / "forge", "gitea.test")
    try:
        wait_until(gitea.is_ready, "Gitea to be ready", timeout=180)
        gitea.add_repo("acme/secret")
        gitea.api("PATCH", "/orgs/acme", visibility="private")
        publish_to_gitea(f"{gitea.url}/api/packages/acme", f"Bearer {gitea.token}")
        yield gitea
    finally:
        gitea.close()


@pytest.mark.slow
@pytest.mark.parametrize("scoped", [True, False])
def test_five_clients_install_from_gitea(coding, packages_in_gitea, installation_with_rust, scoped):
    gitea = packages_in_gitea
    origin = gitea.url.replace("127.0.0.1", "gitea.test")
    parent = (
        "<parent><groupId>acme</groupId><artifactId>price</artifactId><version>1.0</version><relativePath/></parent>"
    )
    crate = '[package]\nname = "shop"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"\n[dependencies.price]\nversion = "1"\n'
    files = {
        "pom.xml": pom("acme", "shop", "1", parent),
        "Cargo.toml": crate + 'registry = "acme"\n' * scoped,
        "lib.rs": "",
    }
    thimble = coding(files | {".thimble/setup": "true"})
    shutil.rmtree(thimble.state / "install")
    thimble.enable(installation_with_rust)
    for lane, path, scope, command in [
        ("npm", "npm/", "@acme", "npm install --no-audit @acme/price && node -r @acme/price -e 0"),
        ("pip", "pypi/simple", "acme", "pip install --no-deps price==1.0.0 && python -m price"),
        ("go", "go", "example.com/acme", "go mod init shop && go get example.com/acme/price@v1.0.0"),
        ("cargo", "cargo/", "acme", "cargo fetch && ls ~/.cargo/registry/cache/gitea*/price-1.0.0.crate"),
        ("maven", "maven", "acme", "mvn --batch-mode validate"),
    ]:
        url = f"{origin}/api/packages/acme/{path}"
        try_registry(thimble, lane, lane, url, gitea.token, *["--scope", scope] * scoped).check_returncode()
        run(thimble, command)
    assert "upload_not_allowed" in thimble.ask(
        f"!run curl -sS -X DELETE {origin}/api/packages/acme/npm/@acme%2fprice/-rev/1"
    )
    assert "status 404" in thimble.ask(
        f"!run curl -so /dev/null -w 'status %{{http_code}}' {origin}/api/v1/repos/acme/secret"
    )
    assert_nowhere(thimble, gitea.token)


@pytest.mark.slow
def test_npm_pnpm_and_yarn_install_from_verdaccio(coding, folder):
    need_node(20)
    port = free_port()
    rules = {"**": {"access": "$authenticated", "publish": "$authenticated"}}
    settings = {"storage": "storage", "auth": {"htpasswd": {"file": "users"}}, "packages": rules, "uplinks": {}}
    (folder / "verdaccio.yaml").write_text(json.dumps(settings))
    program = from_npm("verdaccio@6.1.6") / "node_modules/.bin/verdaccio"
    command = [program, "--config", folder / "verdaccio.yaml", "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=CLEAN_ENV, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "http address" in line)
            user = json.dumps({"name": "ann", "password": secrets.token_hex(8)}).encode()
            made = upload(f"http://127.0.0.1:{port}/-/user/org.couchdb.user:ann", user, "", "application/json")
            token = json.loads(made)["token"]
            publish_npm(f"http://127.0.0.1:{port}/", "@acme/price", f"Bearer {token}")
            thimble = coding()
            try_registry(
                thimble, "ours", "npm", f"http://npm.test:{port}/", token, "--scope", "@acme"
            ).check_returncode()
            for client in "npm install", "pnpm add", "yarn add":
                run(
                    thimble,
                    f"cd $(mktemp -d) && echo {{}} > package.json && {client} @acme/price && node -r @acme/price -e 0",
                )
            assert "upload_not_allowed" in thimble.ask("!run " + PUBLISH.format(f"npm.test:{port}/"))
            assert [path.name for path in (folder / "storage/@acme").iterdir()] == ["price"]
            assert_nowhere(thimble, token)
        finally:
            server.kill()
