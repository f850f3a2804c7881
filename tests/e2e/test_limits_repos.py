"""The limits on what comes from forges, repositories and workspaces."""

import os

import pytest

from fixtures.git import outcomes, push, shell, value_of
from fixtures.limits import MIB, empty_objects, within_memory
from fixtures.spares import wait_for_base
from fixtures.workspaces import descendants
from standins.github import Response

# nest DEPTH NAME...: commits a tree in which each folder holds the one beneath it under every name.
NEST = """
import subprocess, sys
def git(*args, text=None):
    return subprocess.run(["git", *args], input=text, text=True, capture_output=True, check=True).stdout.strip()
entry = "100644 blob " + git("hash-object", "-w", "--stdin", text="x")
for _ in range(int(sys.argv[1])):
    tree = git("mktree", text="".join(f"{entry}\\t{name}\\n" for name in sys.argv[2:]))
    entry = "40000 tree " + tree
print(git("commit-tree", "-p", "HEAD", "-m", "Nest", tree))
"""
# request COUNT: asks the service, as git's remote helper does, with that many needless values.
REQUEST = """
import json, socket, struct, sys
args = {"repo": "acme/shop", "for_push": False, "padding": [{}] * int(sys.argv[1])}
text = json.dumps({"id": 1, "op": "service.git.list", "timeout_ms": 60000, "args": args}).encode()
guest = socket.socket(socket.AF_UNIX)
guest.connect("/run/thimble/guest.sock")
guest.sendall(struct.pack(">II", len(text), 0) + text)
print(guest.recv(65536)[8:].decode() or "closed")
"""


def test_a_forges_answers_and_logs(followed, model, github):
    thimble, shop = followed("github")
    issue = shop.issue("Wrong total", "x" * MIB + "the end")
    job = shop.check_run(shop.repo.tip("main"), "build", "failure", "\n" * (60 * MIB) + "error: last\n")

    def read_issue(answer):
        github.intercept = lambda request: answer if request.path.endswith("/issues/1") else None
        return model.run_tool(thimble, "read_issue", link=issue["html_url"]).text

    with within_memory(thimble, 100):
        assert "the end" in read_issue(None) and len(model.results[0].text) < 46000
        assert "250000" in read_issue(Response(200, empty_objects(4 * MIB).encode()))
        assert "16 MiB" in read_issue(Response(200, bytes(100 * MIB)))
        assert "error: last" in model.run_tool(thimble, "read_ci_log", link=job["html_url"])


@pytest.mark.slow
def test_a_list_that_grows_with_every_page(followed, model, github):
    thimble, shop = followed("github")
    issue = shop.issue("Wrong total", "")

    def page(request):
        comments = [{"id": int(request.query["page"]) * 100 + n, "padding": [{}] * 5000} for n in range(10)]
        return Response(200, comments, {"Link": '<more>; rel="next"'})

    github.intercept = lambda request: page(request) if request.path.endswith("/comments") else None
    with within_memory(thimble, 200):
        assert "64 MiB" in model.run_tool(thimble, "read_issue", link=issue["html_url"])


@pytest.mark.parametrize("service", ["coding", "on_github"])
def test_a_fetch(service, request):
    thimble = request.getfixturevalue(service)(max_fetch_mb=1)
    thimble.remote.commit({"large": os.urandom(3 * MIB)})
    with within_memory(thimble, 80):
        refusal = thimble.ask("!repo acme/shop")
    assert "`too_large`" in refusal and "1 MiB" in refusal and "max_fetch_mb" in refusal
    assert sum(path.stat().st_size for path in thimble.state.glob("mirrors/*/objects/pack/*")) < MIB
    thimble.configure(max_fetch_mb=4)
    assert value_of(thimble, "wc -c <large") == str(3 * MIB)


def test_pushes_and_requests_from_a_workspace(coding):
    thimble = coding({"nest.py": NEST, "request.py": REQUEST})

    def push_nested(arguments):
        return thimble.ask(f"!run git push -f origin $(python3 nest.py {arguments}):refs/heads/thimble/nested")

    with within_memory(thimble, 80):
        assert "2000000" in push_nested("12 a b c d e f g h i j")
        assert "4096" in push_nested("30 " + "n" * 200)
        assert thimble.remote.branches() == ["main"]
        push_nested("20 " + "n" * 200)
        assert outcomes(thimble, "git.push") == ["too_large", "too_large", "done"]

        [host] = descendants(thimble, "thimble-host")
        assert "refs/heads/main" in value_of(thimble, "python3 request.py 1000")
        assert "16 MiB" in value_of(thimble, "python3 request.py 120000")
        assert value_of(thimble, "python3 request.py 2000000") == "closed"
        assert host.is_alive()

        thimble.configure(git_requests_per_min=20)
        posted = thimble.ask("!run for n in $(seq 50); do git ls-remote origin; done 2>&1 | tail -3")
        assert "rate_limited" in posted and "git_requests_per_min" in posted
        assert sum(row["outcome"] == "rate_limited" for row in thimble.json("history")) == 20
        shell(thimble, "git ls-remote origin", thread="another")


@pytest.mark.slow
def test_files_that_are_costly_to_search_or_edit(coding, model):
    """Each would take many minutes if a step looked through the file again at every match."""
    thimble = coding(env=model.env)
    with within_memory(thimble, 200):
        shell(thimble, 'python3 -c \'print("ask-ant-" * 2000000 + "xghp_" * 2000000)\' >prefixes; git add .')
        push(thimble)
        assert outcomes(thimble, "git.push") == ["done"]
        shell(thimble, "python3 -c 'print(\"a,\" * 4000000)' >line")
        model.run_tool(thimble, "edit_file", path="line", old=",", new="\n", replace_all=True)
        assert value_of(thimble, "wc -l <line") == "4000001"


@pytest.mark.slow
def test_a_sparse_file_stays_sparse_in_a_spare(coding):
    setup = "#!/bin/sh\necho start >sparse; truncate -s 200M sparse; echo end >>sparse; truncate -s 400M sparse\n"
    thimble = coding({".thimble/setup": setup, ".gitignore": "sparse\n"}, spare_count=1, spares=True)
    wait_for_base(thimble, spares=1)
    size, blocks, *words = value_of(thimble, "stat -c '%s %b' sparse; tr -d '\\0' <sparse").split()
    assert (int(size), words) == (400 * MIB, ["start", "end"])
    assert int(blocks) < 1000
