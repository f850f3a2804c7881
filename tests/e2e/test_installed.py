"""Thimble built from a clone and installed, on systems that have none of this machine's packages."""

import json
import re
from urllib.parse import urlsplit

import pytest

from harness.admin import token_of
from harness.installed import ENV_FILE, serving, switch_on, write_env_file
from harness.machine import USER, Machine, make_bootable
from harness.main_job import NODE, PYTHON, do_main_job
from harness.roots import CODENAMES, Root, copy_project, output_of, scratch_folder
from harness.service import PROJECT
from harness.waiting import free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2 * 3600)]
CLONE = "/srv/thimble"
PROFILE = "/etc/apparmor.d/thimble-launcher"
EMULATION_PATIENCE = 10
IDENTITY = "-c user.name=Test -c user.email=test@example.org"
RELEASED = "70bf31d"  # version 0.1.0


@pytest.fixture(scope="module", params=CODENAMES, ids=lambda release: f"debian{release}")
def release(request):
    return request.param


@pytest.fixture(scope="module")
def builder(release):
    """A system that has cloned the project from a local git URL, and built the package."""
    with scratch_folder("builder") as folder:
        root = Root.fresh(release, folder / "root")
        copy_project(root / "/srv/origin")
        root.install("git")
        root.run(f"cd /srv/origin && git init -q && git add -A && git {IDENTITY} commit -qm Start")
        root.run(f"git clone -q file:///srv/origin {CLONE} && rm -r /srv/origin && cd {CLONE} && ./run package")
        yield root


@pytest.fixture
def connections(slack, model, gitea):
    return slack.env | model.env | gitea.env


def install_package(root, builder, source):
    output_of("cp", *(builder / source).glob("build/package/*.deb"), root / "/tmp/thimble.deb")
    root.install("/tmp/thimble.deb")


def test_cmake_installs_a_thimble_that_needs_no_checkout(builder, connections, slack, model, gitea):
    program = "/opt/thimble/bin/thimble"
    repo = gitea.add_repo(files=PROJECT / "examples" / PYTHON.folder)
    builder.run(f"cmake --install {CLONE}/build --prefix /opt/thimble && mv {CLONE} {CLONE}-away")
    try:
        write_env_file(builder, connections | {"THIMBLE_LISTEN": f"127.0.0.1:{free_port()}"})
        with serving(builder, program):
            switch_on(builder, repo, program)
            do_main_job(slack, model, repo, PYTHON)
    finally:
        builder.run(f"mv {CLONE}-away {CLONE} && rm -rf /opt/thimble /etc/thimble /var/lib/thimble")


def test_the_package_brings_all_that_the_main_job_needs(builder, release, connections, slack, model, gitea):
    repo = gitea.add_repo(files=PROJECT / "examples" / NODE.folder)
    with scratch_folder("package") as folder:
        root = Root.fresh(release, folder / "root")
        install_package(root, builder, CLONE)
        root.run("! command -v cc cmake")
        write_env_file(root, connections | {"THIMBLE_LISTEN": f"127.0.0.1:{free_port()}"})
        with serving(root):
            switch_on(root, repo)
            do_main_job(slack, model, repo, NODE)
        owners = root.run("cd /var/lib/thimble && stat -c '%U %a' service . " + ENV_FILE + " && stat -c %U host")
        assert owners.splitlines() == ["root 700", "root 711", "root 600", "thimble"]


def test_an_upgrade_and_a_move_to_another_machine_keep_everything(builder, release, slack, model, gitea):
    """The steps are those of docs/operations.md."""
    output_of("git", "archive", "--prefix=released/", "-o", builder / "/srv/released.tar", RELEASED, cwd=PROJECT)
    builder.run("cd /srv && tar xf released.tar && cd released && git init -q && git add -A")
    builder.run(f"cd /srv/released && git {IDENTITY} commit -qm Start && ./run package")
    repo = gitea.add_repo(files=PROJECT / "examples" / NODE.folder)
    read_draft = "thimble ask --thread kept '!run cat draft.txt'"
    with scratch_folder("old") as first, scratch_folder("new") as second:
        root = Root.fresh(release, first / "root")
        install_package(root, builder, "/srv/released")
        write_env_file(root, slack.env | model.env | gitea.env | {"THIMBLE_LISTEN": f"127.0.0.1:{free_port()}"})
        with serving(root):
            switch_on(root, repo)
            root.run(f"thimble repo variable {repo.name} API_KEY the-stored-value")
            root.run("thimble ask --thread kept '!run echo never pushed >draft.txt'")

        install_package(root, builder, CLONE)
        with serving(root):
            assert "never pushed" in root.run(read_draft)
            do_main_job(slack, model, repo, NODE)
            root.run("thimble backup /root/backup.tar && ! grep -q the-stored-value /root/backup.tar")

        other = Root.fresh(release, second / "root")
        install_package(other, builder, CLONE)
        for name in (ENV_FILE, "/etc/thimble/store.key", "/root/backup.tar"):
            output_of("cp", root / name, other / name)
        with serving(other):
            other.run("thimble restore /root/backup.tar && thimble sandbox install")
            other.run("thimble sandbox enable --confirm-ready && thimble doctor grant")
            assert "never pushed" in other.run(read_draft)
            assert "16 long" in other.run("thimble ask --thread kept '!run echo ${#API_KEY} long'")


@pytest.fixture(scope="module")
def machine(builder):
    with scratch_folder("machine") as folder:
        output_of("cp", "-a", builder.path, folder / "root")
        root = Root(folder / "root")
        make_bootable(root)
        # What takes minutes here would take hours under emulation.
        root.run(f"cd {CLONE} && . scripts/setup.sh && want_data_packages")
        root.run(f"THIMBLE_STATE_DIR=/tmp/early {CLONE}/build/thimble sandbox install && rm -r /tmp/early")
        root.run(f"apt-get clean && chown -R {USER}: {CLONE}")
        machine = Machine(root, folder)
        try:
            machine.boot()
            machine.printed = machine.run_as_user(f"cd {CLONE} && ./run install")
            machine.run(f"mv {CLONE} {CLONE}-away")
            yield machine
            machine.run("journalctl --no-pager --unit thimble --lines 200")
        finally:
            machine.close()


class TestBooted:
    """One machine under qemu, in an operator's order: the last test removes the package."""

    def test_run_install_prints_a_link_that_the_journal_lacks(self, machine):
        body = json.dumps({"token": token_of(machine.printed)})
        post = "curl -fsS -H 'Content-Type: application/json' http://127.0.0.1:8470/api/session.begin"
        assert json.loads(machine.run_as_user(f"{post} -d '{body}'"))["token"]
        assert "thimble login` prints a link" in machine.run("journalctl --no-pager --unit thimble")
        machine.run("! journalctl --no-pager | grep '#logi[n]='")
        assert "Run this with sudo" in machine.run_as_user("thimble login", status=1)

    def test_the_units_are_sound_and_the_host_is_off(self, machine):
        assert machine.run("systemd-analyze verify --man=no thimble.service thimble-host.service") == ""
        states = machine.run("systemctl show --value -p ActiveState -p UnitFileState thimble thimble-host")
        assert states.split() == ["active", "enabled", "inactive", "disabled"]
        exposure = machine.run("systemd-analyze security --no-pager thimble.service | tail -1")
        assert float(re.search(r"\d+\.\d", exposure)[0]) < 5

    def test_the_main_job_runs_under_the_unit(self, machine, connections, slack, model, gitea):
        repo = gitea.add_repo(files=PROJECT / "examples" / PYTHON.folder)
        machine.lend_ports(*(urlsplit(url).port for url in (slack.api.origin, slack.sockets.origin, model.url)))
        machine.lend_ports(urlsplit(gitea.url).port)
        write_env_file(machine, connections)
        machine.run("systemctl restart thimble")
        switch_on(machine, repo)
        do_main_job(slack, model, repo, PYTHON, EMULATION_PATIENCE)
        machine.run("thimble backup /root/backup && test -s /root/backup")
        assert model.key not in machine.run("journalctl --no-pager --unit thimble")

    def test_a_workspace_is_the_workers_and_has_a_group_of_its_own(self, machine, release):
        assert json.loads(machine.run("thimble sandbox status --json"))["limits"] == "cgroup v2"
        machine.run("thimble config set memory_mb 128")
        hog = machine.run("thimble ask --thread hog '!run head -c 1G /dev/zero | tail'", status=None)
        assert "memory limit of 128 MiB" in hog
        assert machine.run("systemctl show --value -p NRestarts -p ActiveState thimble").split() == ["0", "active"]

        sandbox = machine.run("ps -o user=,label:80=,cgroup:200= -p $(pgrep --newest --exact bwrap)")
        assert re.fullmatch(r"thimble .*/system.slice/thimble.service/.*workspace-.*\n", sandbox)
        # Debian 12's AppArmor has no rule on user namespaces, and could not read the profile.
        assert ("thimble-launcher (unconfined)" in sandbox) == (release >= 13)
        machine.run("aa-enabled && systemctl reload apparmor")

    def test_work_survives_a_kill_a_reboot_and_an_upgrade(self, machine):
        def count_up():
            return machine.run("thimble ask --thread kept '!run echo >>~/count; echo $(wc -l <~/count) times'")

        def is_back():
            return machine.run("systemctl show --value -p NRestarts -p ActiveState thimble").split() == ["1", "active"]

        assert "1 times" in count_up()
        machine.run("systemctl kill --kill-whom=main --signal=KILL thimble")
        wait_until(is_back, "systemd to start it again", timeout=600)
        assert "2 times" in count_up()
        machine.reboot()
        machine.run("systemctl is-active thimble")
        assert "3 times" in count_up()
        machine.run(f"echo '# mine' >>{ENV_FILE} && dpkg --install {CLONE}-away/build/package/*.deb")
        machine.run(f"grep -q '# mine' {ENV_FILE} && systemctl is-active thimble && ! systemctl is-active thimble-host")
        assert "4 times" in count_up()

    def test_the_host_unit_takes_workspaces(self, machine, nats):
        machine.lend_ports(urlsplit(nats.env["THIMBLE_NATS_URL"]).port)
        write_env_file(machine, nats.service_env)
        write_env_file(machine, nats.login("alpha"), "/etc/thimble/host.env")
        machine.run("install -dm711 /var/lib/thimble-host && cp -a /var/lib/thimble/install /var/lib/thimble-host")
        machine.run("thimble config set local_workspaces false && systemctl restart thimble")
        machine.run("systemctl enable --now thimble-host")
        wait_until(lambda: re.search(r"alpha +ready", machine.run("sleep 2; thimble hosts list")), "the host", 600)
        assert "far 42" in machine.run("thimble ask --thread far '!run echo far $((6 * 7))'")
        assert "/thimble-host.service/" in machine.run("cat /proc/$(pgrep --newest --exact bwrap)/cgroup")

    def test_an_upgrade_leaves_a_host_without_the_service(self, machine):
        machine.run(f"systemctl disable --now thimble && mv {CLONE}-away {CLONE}")
        assert "only takes workspaces" in machine.run_as_user(f"cd {CLONE} && ./run install")
        states = machine.run("systemctl show --value -p ActiveState -p UnitFileState thimble thimble-host")
        assert states.split() == ["inactive", "disabled", "active", "enabled"]

    def test_purging_ends_everything_and_keeps_the_work(self, machine):
        assert "Kept /var/lib/thimble:" in machine.run("dpkg --purge thimble")
        machine.run(f"! pgrep --uid thimble && ! test -e {PROFILE}")
        assert machine.run("ls /etc/thimble").split() == ["store.key"]
        machine.run("! grep thimble /sys/kernel/security/apparmor/profiles && test -s /var/lib/thimble/service/*.db")
        assert machine.run("find /etc/systemd -name 'thimble*'") == ""
