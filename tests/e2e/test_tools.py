"""The tools do not mislead the model, in a workspace or without one."""

import re
import unicodedata

import pytest

from standins.model import call
from standins.slack import ANN

CART = "function total(items) {\n\tlet sum = 0;\n\n\treturn sum * VAT;\n}\n"
DECOMPOSED = unicodedata.normalize("NFD", "été/café.md")
FILES = {
    ".gitattributes": "*.sql -diff\n",
    "db/schema.sql": "needle\n",
    "blob": b"\0needle",
    "src/a.ts": "needle\n",
    "src/ui/b.tsx": "needle\n",
    "src/c.js": "needle\n",
    "bundle.js": "x;" * 30_000 + "middle();" + "y;" * 30_000 + "end()\n",
    "many": "".join(f"hit {n}\n" for n in range(450)),
    "cart.js": "// The cart.\n" * 30 + CART + "// The end.\n",
    DECOMPOSED: "bonjour\n",
    "web/AGENTS.md": "Use tabs.\n",
    "web/app.js": "one\nend\n",
    "menu": "Café\n".encode("cp1252"),
} | {f"long/{'name-' * 20}{n}": "" for n in range(300)}


@pytest.fixture(params=["coding", "standard"])
def tool(request, coding, new_thimble, new_remote, model):
    """Calls a tool in a service of each tier, and returns the result's text."""
    if request.param == "coding":
        thimble = coding(FILES, env=model.env)
    else:
        thimble = new_thimble(model.env).start()
        thimble.remote = new_remote("shop", FILES)
        thimble.grant("acme/shop", thimble.remote)

    def run(name, **args):
        return model.run_tool(thimble, name, **args).text.split("without a coding workspace.\n\n")[-1]

    run.thimble, run.tier = thimble, request.param
    return run


def all_pages(tool, name, **args):
    pages = [tool(name, **args)]
    while more := re.search(r"offset (\d+) reads on]\n", pages[-1]):
        pages.append(tool(name, offset=int(more[1]), **args))
    assert len(pages) > 1
    return "".join(re.sub(r"\[there are more.*\n", "", page) for page in pages)


def test_everything_can_be_found_and_read(tool, model):
    assert "web/AGENTS.md" in tool("open_repo", repo="acme/shop")
    assert ("jobs" in model.requests[-1].tools) == (tool.tier == "coding")
    assert "read_issue" not in model.requests[-1].tools
    for glob in "*.{ts,tsx}", "src/**/*.{ts,tsx}":
        assert tool("search", pattern="needle", glob=glob) == "src/a.ts:1:needle\nsrc/ui/b.tsx:1:needle\n"
    assert tool("list_files", glob="*.{ts,tsx}") == "src/a.ts\t7 bytes\nsrc/ui/b.tsx\t7 bytes\n"
    assert tool("search", pattern="needle", glob="!src") == "db/schema.sql:1:needle\n"
    assert "invalid" in tool("search", pattern="needle", glob="*.{ts")
    assert "no file was searched" in tool("search", pattern="needle", glob="*.ts,*.tsx")
    assert re.search("invalid.*include.*glob", tool("search", pattern="needle", include="*.ts"))

    assert all_pages(tool, "search", pattern="^hit") == "".join(f"many:{n + 1}:hit {n}\n" for n in range(450))
    assert len(set(all_pages(tool, "list_files", path="long").splitlines())) == 300
    column = re.search(r"middle\(\).*start_column (\d+)", tool("search", pattern="middle"))[1]
    assert "middle()" in tool("read_file", path="bundle.js", start_column=int(column))
    line, column = "", [None, 1]
    while column:
        part = tool("read_file", path="bundle.js", start_column=int(column[1]))
        line += re.match("1\t…?([^…\n]*)", part)[1]
        column = re.search(r"start_column (\d+)", part)
    assert line + "\n" == FILES["bundle.js"]

    tool("write_file", path="new.txt", content="".join(f"line {n};\n" for n in range(6000)))
    tool("edit_file", path="db/schema.sql", old="needle", new="thread")
    assert "new.txt\t" in tool("list_files")
    assert re.findall(r"^\+line (\d+)", all_pages(tool, "git_diff"), re.M) == [str(n) for n in range(6000)]
    assert "+thread" in tool("git_diff", path="db/schema.sql")
    fixed = [(request.system, request.body["tools"]) for request in model.requests]
    assert all(each == fixed[0] for each in fixed)


def test_changes_go_where_they_were_meant_and_lose_nothing(tool):
    held = tool("write_file", path="web/app.js", content="two\n")
    assert "conflict" in held and held.count("web/AGENTS.md") == 1
    assert tool("read_file", path="web/app.js") == "1\tone\n2\tend\n"

    missed = tool("edit_file", path="cart.js", old="  let sum = 0\n\n  return sum * vat;", new="x")
    assert "not_found" in missed and "32\t\tlet sum = 0;\n33\t\n34\t\treturn sum * VAT;\n" in missed
    assert "nearest" not in tool("edit_file", path="cart.js", old="import { zebra } from 'zoo'", new="x")

    if tool.tier == "coding":
        tool("bash", command="echo theirs >> web/app.js")
    else:
        tool.thimble.ask("!edit web/app.js one => one theirs")
    assert "Edited" in tool("edit_file", path="web/app.js", old="one", new="1")
    tool("read_file", path="web/app.js", start_line=2)
    assert "conflict" in tool("write_file", path="./web/app.js", content="mine\n")
    assert "theirs" in tool("read_file", path="web/app.js")
    assert "Edited" in tool("edit_file", path="web/app.js", old="1", new="2")
    for content in "mine\n", "mine again\n":
        assert "Replaced" in tool("write_file", path="web/app.js", content=content)

    assert "not UTF-8 before" in tool("write_file", path="menu", content="Thé\n")
    assert "UTF-8" not in tool("write_file", path="menu", content="Café\n")

    assert tool("read_file", path="été/café.md") == "1\tbonjour\n"
    tool("write_file", path="été/café.md", content="salut\n")
    assert tool("search", pattern="salut|bonjour", path="été") == f"{DECOMPOSED}:1:salut\n"


def test_a_screenshots_name_and_a_progress_bar_in_a_command(coding, model, folder):
    thimble = coding(env=model.env)
    attachment = folder / unicodedata.normalize("NFD", "Capture d’écran 9.41.07\u202fAM.txt")
    attachment.write_text("pixels\n")
    typed = "/workspace/attachments/Capture d'écran 9.41.07 AM.txt"
    bar = r"for i in $(seq 2000); do printf '\r%060d' $i; [ $i != 1000 ] || printf '\nwarning\n'; done"
    calls = [
        call("read_file", path=str(attachment).replace(str(folder), "/workspace/attachments")),
        call("bash", command=f'cat "{typed}"'),
        call("bash", command=bar),
        call("bash", command=bar, background=True),
        call("jobs", job=1, wait_s=60),
    ]
    model.script(calls, "Done.")
    thimble.ask("Look.", "--file", attachment)
    read, printed, drawn, _, job = model.results
    assert typed in model.requests[0].text and "pixels" in read and "pixels" in printed
    assert drawn.text == f"{1000:060}\nwarning\n{2000:060}\n" and job.text.endswith(drawn.text)


def test_the_askers_time_and_new_tools_arrive_between_turns(chat, slack, model, new_remote):
    slack.users[ANN] |= {"tz": "Asia/Kolkata", "tz_offset": 19800}
    model.script(call("read_rules"), "First.", "Second.")
    thread = slack.mention("What was merged today?")
    thread.wait_for("First.")
    chat.grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    chat.run("agent", "set", "default", "--channels", "C01")
    thread.ask("And now?")
    first, step, second = model.requests
    assert re.search(r"Asia/Kolkata.*\d\d:\d\d \(UTC\+05:30\)", first.text) and "Kolkata" not in first.system
    assert step.text.startswith(first.text) and step.text.count("Kolkata") == 1
    assert "search" not in step.tools and "search" in second.tools
