"""The limits on a workspace's connections. The one allowed host is the test's own, on loopback."""

import resource

import pytest

from fixtures.limits import memory_mib, within_memory
from fixtures.sandbox import allow
from fixtures.workspaces import descendants

CLIENT = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
name, port = sys.argv[1].split(":")
address = socket.gethostbyname(name), int(port)
idle = [socket.create_connection(address) for _ in range(int(sys.argv[2]))]
last = socket.create_connection(address)
last.sendall(b"GET / HTTP/1.0\\r\\nPadding: " + b"x" * int(sys.argv[3]) + f"\\r\\nHost: {name}\\r\\n\\r\\n".encode())
print(last.makefile().read())
"""


@pytest.mark.slow
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 20000, reason="too few open files are allowed")
def test_connections_at_once_and_the_length_of_a_head(coding, new_site):
    site = new_site("plain.test", {"/": "in-clear"})
    thimble = coding({"client.py": CLIENT})
    allow(thimble, site)

    def fetch(idle=0, padding=0):
        return thimble.ask(f"!run python3 client.py {site.target} {idle} {padding}")

    with within_memory(thimble, 80):
        assert "in-clear" in fetch(idle=8000)
        assert "a workspace may have 8192 connections out at once" in fetch(idle=9000)
        assert "in-clear" in fetch(padding=32000)
        assert "in its first 32 KiB" in fetch(padding=40000)
        [gateway] = descendants(thimble, "thimble-gateway")
        assert memory_mib(gateway.pid, "VmHWM") < 80
