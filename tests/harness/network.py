"""Network namespaces on one bridge, none of which touches the machine's own network. Needs root."""

import ctypes
import os
import subprocess
from contextlib import contextmanager

from harness.service import CLEAN_ENV

CLONE_NEWNET = 0x40000000
SUBNET = "10.77.0"


def ip(commands, prefix=()):
    subprocess.run([*prefix, "ip", "-batch", "-"], input=commands, text=True, env=CLEAN_ENV, check=True)


class Place:
    """A machine on the bridge. A command that starts with `prefix` runs there."""

    def __init__(self, number):
        self.address, self.port = f"{SUBNET}.{number}", f"port{number}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], env=CLEAN_ENV, **pipes)
        self.holder.stdout.readline()
        self.prefix = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]
        ip(f"link add name {self.port} type veth peer name eth0 netns {self.holder.pid}\nlink set {self.port} up")
        ip(f"link set lo up\naddress add {self.address}/24 dev eth0\nlink set eth0 up", self.prefix)
        self.heal()

    def cut(self):
        """Its packets vanish, and neither end is told."""
        ip(f"link set {self.port} nomaster")

    def heal(self):
        ip(f"link set {self.port} master br0")


class Network:
    def __init__(self):
        self.places = []
        ip(f"link set lo up\nlink add name br0 type bridge\naddress add {SUBNET}.1/24 dev br0")
        # Otherwise its hardware address is that of one of its ports, and changes when that one is cut.
        ip("link set dev br0 address 02:00:00:00:00:01 up")

    def place(self):
        self.places.append(Place(len(self.places) + 2))
        return self.places[-1]


@contextmanager
def own_network():
    """Moves this thread, and so whatever it starts meanwhile, to a new namespace that holds the bridge."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as original:
        assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            network = Network()
            yield network
            for place in network.places:
                place.holder.communicate()
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
