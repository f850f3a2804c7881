"""A Debian root booted under qemu's software emulation, with its own kernel and systemd, and reached over ssh."""

import platform
import shlex
import subprocess
import time

import pytest

from harness.roots import need_packages, output_of, run_aloud
from harness.waiting import free_port, wait_until

USER = "keeper"
SYSTEM = "systemd-sysv udev dbus apparmor sudo openssh-server procps curl linux-image-cloud-amd64"
# The address is qemu's own name server, which asks this machine's.
RESOLVER = "nameserver 10.0.2.3\n"


def make_bootable(root):
    """Adds a kernel, systemd, AppArmor, and USER, who may use sudo."""
    if platform.machine() != "x86_64":
        pytest.skip("this boots Debian's kernel for x86-64")
    root.write("/etc/initramfs-tools/conf.d/quick", "MODULES=list\nCOMPRESS=gzip\n")
    root.write("/etc/initramfs-tools/modules", "virtio_pci\nvirtio_blk\next4\n")
    root.install(SYSTEM)
    root.write("/etc/systemd/network/wired.network", "[Match]\nType=ether\n[Network]\nDHCP=ipv4\n")
    root.write(f"/etc/sudoers.d/{USER}", f"{USER} ALL=(ALL) NOPASSWD: ALL\nDefaults !fqdn\n")
    root.write("/etc/hostname", "localhost\n")
    # AppArmor's stock profiles are for programs that are not here, and take minutes to compile under emulation.
    root.run("find /etc/apparmor.d -maxdepth 1 -type f -delete")
    root.run(f"useradd --create-home --shell /bin/bash {USER}")
    root.run("systemctl enable systemd-networkd && systemctl mask apt-daily.timer apt-daily-upgrade.timer")


class Machine:
    def __init__(self, root, folder):
        need_packages("qemu-system-x86", "e2fsprogs", "openssh-client")
        self.root, self.folder, self.port, self.process = root, folder, free_port(), None
        self.lent = []
        output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        root.write(f"/home/{USER}/.ssh/authorized_keys", (folder / "key.pub").read_text())
        (folder / "known").write_text("machine " + (root / "/etc/ssh/ssh_host_ed25519_key.pub").read_text())
        root.write("/etc/resolv.conf", RESOLVER)
        output_of("/sbin/mke2fs", "-q", "-t", "ext4", "-d", root.path, folder / "disk", "16G")
        options = {"HostKeyAlias": "machine", "UserKnownHostsFile": folder / "known", "ControlPath": folder / "ssh"}
        options |= {"BatchMode": "yes", "IdentitiesOnly": "yes", "ConnectTimeout": 60, "Port": self.port}
        self.ssh = ["ssh", "-F", "none", "-i", folder / "key", *(f"-o{key}={value}" for key, value in options.items())]
        self.ssh.append(f"{USER}@127.0.0.1")

    def boot(self):
        [kernel], [initrd] = (self.root / "/boot").glob("vmlinuz-*"), (self.root / "/boot").glob("initrd.img-*")
        command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "4096"),
            *("-nodefaults", "-no-reboot", "-display", "none", "-serial", f"file:{self.folder / 'console'}"),
            *("-drive", f"file={self.folder / 'disk'},format=raw,if=virtio,cache=unsafe", "-device", "virtio-rng-pci"),
            *("-nic", f"user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            *("-kernel", kernel, "-initrd", initrd),
            *("-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off"),
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_until(self._connect, "the machine to boot", timeout=1800)
        self.run("systemctl is-system-running --wait || true")

    def _connect(self):
        assert self.process.poll() is None, (self.folder / "console").read_text(errors="replace")
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        time.sleep(2)  # Each try takes the processor from the emulator.
        return subprocess.run([*self.ssh, "-M", "-N", "-f"], **quiet).returncode == 0

    def lend_ports(self, *ports):
        """Makes these ports of our loopback appear on the machine's."""
        self.lent += ports
        output_of(*self.ssh, "-O", "forward", *(f"-R127.0.0.1:{port}:127.0.0.1:{port}" for port in ports))

    def run_as_user(self, script, status=0):
        return run_aloud([*self.ssh, script], script, status)

    def run(self, script, status=0):
        """As `Root.run`."""
        return run_aloud([*self.ssh, f"sudo bash -c {shlex.quote(script)}"], script, status)

    def reboot(self):
        self.run("systemctl reboot --no-block", status=None)
        self.process.wait(600)
        self.boot()
        lent, self.lent = self.lent, []
        if lent:
            self.lend_ports(*lent)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
