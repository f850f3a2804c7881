"""Real NATS servers, set up from the files of packaging/nats as docs/hosts.md says, and hosts that join them."""

import re
import shutil
import subprocess
from pathlib import Path

from harness.service import CLEAN_ENV, PROJECT, Thimble, give_to_worker
from harness.waiting import free_port, wait_until

SHIPPED = PROJECT / "packaging/nats"
READY = "Server is ready"
JOINED = "joined the service"


def make_certificates(folder, names):
    """An authority in ca.pem, and node.pem and node.key for the names, such as IP:127.0.0.1."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    authority = ["-subj", "/CN=Thimble NATS", "-keyout", "ca.key", "-out", "ca.pem"]
    node = ["-subj", "/CN=node", "-keyout", "node.key", "-out", "node.pem", "-CA", "ca.pem", "-CAkey", "ca.key"]
    node += ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=" + ",".join(names)]
    for arguments in (authority, node):
        subprocess.run(new + arguments, cwd=folder, env=CLEAN_ENV, check=True, capture_output=True)


class Node:
    """One nats-server. `prefix` is a command that enters its network namespace."""

    def __init__(self, config, prefix=()):
        self.config, self.prefix = config, list(prefix)
        self.log_path = config.with_suffix(".log")
        self.process = None

    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def start(self):
        before = self.log().count(READY)
        with self.log_path.open("a") as log:
            command = [*self.prefix, "nats-server", "--config", self.config]
            self.process = subprocess.Popen(command, env=CLEAN_ENV, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def is_ready():
            assert self.process.poll() is None, self.log()
            return self.log().count(READY) > before

        wait_until(is_ready, "NATS to be ready")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def restart(self):
        self.kill()
        self.start()


class Host(Thimble):
    """`thimble host`, with a state folder of its own."""

    def __init__(self, folder, env, capacity, prefix=(), user=None):
        super().__init__(folder, env, user)
        self.capacity, self.prefix = capacity, list(prefix)

    def joins(self):
        return self.log().count(JOINED)

    def spawn(self):
        self.launcher = self.prefix
        with self.log_path.open("a") as log:
            self.process = self.popen("host", "--capacity", self.capacity, stdout=log, stderr=log)
        self.launcher = []
        return self

    def wait_joined(self, times=1):
        def joined():
            assert self.process.poll() is None, self.log()
            return self.joins() >= times

        wait_until(joined, f"{self.folder.name} to join")
        return self

    def start(self):
        before = self.joins()
        return self.spawn().wait_joined(before + 1)


class Nats:
    """One node on loopback, or one for each of `places`, which have an `address` and a `prefix`."""

    def __init__(self, folder, *, tls=False, places=None):
        self.folder = Path(folder)
        self.settings = self.folder / "nats"
        shutil.copytree(SHIPPED, self.settings)
        self.nodes, self.hosts, self.logins = [], [], {}
        self.tls = tls or bool(places)
        self.addresses = [(place.address, 4222) for place in places] if places else [("127.0.0.1", free_port())]
        self.env = {
            "THIMBLE_NATS_URL": ",".join(f"{'tls' if self.tls else 'nats'}://{a}:{p}" for a, p in self.addresses)
        }
        if self.tls:
            make_certificates(self.settings, [f"IP:{address}" for address, _ in self.addresses])
            self.env["THIMBLE_NATS_CA_FILE"] = str(self.settings / "ca.pem")
        self.service_env = self.env | self._change_users("service")
        for name in ("alpha", "beta", "gamma"):
            self.login(name)
        self.nodes = [
            Node(self._write_config(number, bool(places)), places[number].prefix if places else ())
            for number in range(len(self.addresses))
        ]

    def _write_config(self, number, clustered):
        text = (SHIPPED / ("cluster-node.conf" if clustered else "one-node.conf")).read_text()
        text = text.replace("0.0.0.0:4222", "{}:{}".format(*self.addresses[number]))
        text = text.replace("/etc/nats", str(self.settings)).replace("/var/lib/nats", f"{self.settings}/data{number}")
        text = text.replace('"nats1"', f'"nats{number + 1}"')
        for other, (address, _) in enumerate(self.addresses):
            text = text.replace(f"nats{other + 1}.example.org", address)
        path = self.settings / f"node{number}.conf"
        path.write_text(text if self.tls else re.sub(r"(?ms)^tls \{.*?^\}", "", text))
        return path

    def _change_users(self, *words):
        command = [SHIPPED / "thimble-nats-user", self.settings, *words]
        printed = subprocess.run(command, env=CLEAN_ENV, check=True, capture_output=True, text=True).stdout
        for node in self.nodes:
            if node.process:
                node.restart()
        return dict(line.split("=") for line in printed.splitlines())

    def login(self, name):
        """The variables of a host of this name, whose account is made, and NATS restarted, if it is new."""
        if name not in self.logins:
            self.logins[name] = self.env | self._change_users("host", name)
        return self.logins[name]

    def withdraw(self, name):
        self._change_users("remove", name)

    def new_host(self, name, installation, capacity=4, prefix=(), user=None):
        """A host that is not started yet."""
        host = Host(self.folder / f"host{len(self.hosts)}-{name}", self.login(name), capacity, prefix, user)
        shutil.copytree(installation, host.state / "install", symlinks=True)
        if user:
            give_to_worker(host.state, user)
        self.hosts.append(host)
        return host

    def host(self, name, installation, capacity=4, prefix=()):
        """Returns once the service, which must be running, has welcomed it."""
        return self.new_host(name, installation, capacity, prefix).start()

    def start(self):
        for node in self.nodes:
            node.start()
        return self

    def stop(self):
        try:
            for host in self.hosts:
                host.stop()
        finally:
            for part in (*self.hosts, *self.nodes):
                if part.process:
                    part.kill()
