"""Three NATS nodes and three hosts, each in a network namespace of its own, with TLS between them."""

import pytest

from fixtures.slack import QUICK
from fixtures.workspaces import descendants, disks
from harness.fleet import Ordeal, wait_host
from harness.gitea import Gitea
from harness.main_job import ORANGE, Project, do_main_job
from harness.waiting import wait_until

# The namespaces reach no registry, so this project's one dependency lies beside it.
OFFLINE = Project("", "style.css", "npm ls prices", r"pass [1-9]")
FILES = {
    ".gitignore": "node_modules\npackage-lock.json\n",
    ".npmrc": "audit=false\nupdate-notifier=false\n",
    "package.json": """{"name": "shop", "dependencies": {"prices": "file:prices"},
        "scripts": {"test": "node --test shop.test.js", "dev": "python3 -m http.server 8000 --bind 127.0.0.1"}}""",
    "prices/package.json": '{"name": "prices", "version": "1.0.0"}',
    "prices/index.js": "exports.total = (a, b) => a + b;\n",
    "shop.test.js": """const { total } = require("prices");
        require("node:test")("adds", () => require("assert").equal(total(1, 2), 3));""",
    "index.html": '<link rel="stylesheet" href="style.css"><button>Check out</button>\n',
    "style.css": f":root {{ --checkout: {ORANGE}; }}\nbutton {{ background: var(--checkout); padding: 4em; }}\n",
}


@pytest.fixture
def inner_gitea(network, gitea_program, folder):
    (folder / "gitea").mkdir()
    server = Gitea(gitea_program, folder / "gitea")
    try:
        wait_until(server.is_ready, "Gitea to be ready", timeout=180)
        yield server
    finally:
        server.close()


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_thread_outlives_a_dead_host_a_cut_one_and_each_nats_node(
    network, new_nats, new_thimble, installation, slack, model, inner_gitea
):
    nats = new_nats(places=[network.place() for _ in range(3)]).start()
    repo = inner_gitea.add_repo(files=FILES)
    thimble = new_thimble(slack.env | model.env | inner_gitea.env | nats.service_env).start()
    thimble.configure(**QUICK, receipts=True, spares=False, local_workspaces=False, host_grace_s=0)
    thimble.grant(repo.name)
    places = {name: network.place() for name in ("alpha", "beta", "gamma")}
    hosts = {name: nats.new_host(name, installation, prefix=place.prefix).spawn() for name, place in places.items()}
    for name in hosts:
        wait_host(thimble, name, 120)
    assert "with TLS; JetStream keeps 3 copies" in thimble.json("doctor", "nats")[0]["detail"]
    thimble.run("sandbox", "enable", "--confirm-ready")
    do_main_job(slack, model, repo, OFFLINE)
    thimble.configure(receipts=False)

    def heal(name):
        assert descendants(hosts[name], "bwrap") == []
        places[name].heal()

    ordeal = Ordeal(thimble, slack, model, repo, hosts, patience=2)
    ordeal.lose_host("a-kill", lambda name: hosts[name].kill(), lambda name: hosts[name].start())
    ordeal.lose_host("a-cut", lambda name: places[name].cut(), heal)
    joins = [host.joins() for host in hosts.values()]
    # One of them has the thread's host, one the service, and one leads their stream.
    for number, node in enumerate(nats.nodes):
        ordeal.disturb(f"restart-{number}", node.restart)
    ordeal.disturb("an-outage", nats.nodes[0].kill)
    ordeal.check()
    # If it led the cluster, JetStream answers no question about itself until the others have elected a new leader.
    wait_until(lambda: "nats1 is offline" in thimble.run("doctor", "nats", status=1).stdout, "doctor to name the node")

    assert [host.joins() for host in hosts.values()] == joins
    assert disks(thimble) == [] and descendants(thimble, "bwrap") == []
