"""Recipes, guidance, templates, skills, keys and rules, as people save them."""

import json
import re
import subprocess
import textwrap

from fixtures.git import shell, value_of
from fixtures.spares import wait_for_base
from standins.model import call

CHECK = 'set -e\n. "$(dirname "$0")/word"\ngrep -q "$word" price.txt\necho done\n'


def on_windows(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)


def add_links(remote, links):
    for path, target in links.items():
        (remote.clone / path).parent.mkdir(exist_ok=True)
        (remote.clone / path).unlink(missing_ok=True)
        (remote.clone / path).symlink_to(target)
    remote.commit({})


def push_for_receipt(thimble, command):
    posted = shell(thimble, f"{command}; git commit -qam Change; git push -q origin HEAD")
    rows = [row for row in thimble.json("history") if row["action"] == "receipt"]
    return max(rows, key=lambda row: row["id"])["detail"]["outcome"], posted


def test_a_check_runs_as_the_clean_file_does(coding):
    files = {".thimble/check": on_windows(CHECK), ".thimble/word": "word=cheap\n", "price.txt": "cheap\n"}
    thimble = coding(files, receipts=True, receipt_rounds=0)
    assert "done" in thimble.ask("!test")
    assert value_of(thimble, "git status --porcelain") == ""
    outcome, posted = push_for_receipt(thimble, "echo dear > price.txt")
    assert outcome == "failed", posted

    program = "#!/usr/bin/env python3\nimport helper\nprint('café', helper.answer)\n"
    thimble.remote.commit({"tools/test.py": on_windows(program, "utf-16"), "tools/helper.py": "answer = 6 * 7\n"})
    add_links(thimble.remote, {".thimble/check": "../tools/test.py"})
    assert "café 42" in thimble.ask("!test", thread="linked")
    shell(thimble, "echo 'echo changed' > tools/test.py", thread="linked")
    edited = thimble.ask("!test", thread="linked")
    assert "import helper" in edited and "changed\n" not in edited


def test_a_manifest_that_is_no_json_fails(coding):
    manifest = json.dumps({"scripts": {"test": "true"}}, indent=2)
    thimble = coding({"package.json": manifest}, receipts=True, receipt_rounds=0)
    shell(thimble, """sed -i 's/"true"/&,/' package.json""")
    assert "package.json is not valid JSON" in thimble.ask("!test")
    outcome, posted = push_for_receipt(thimble, "true")
    assert outcome == "failed", posted


def test_inputs_count_however_they_are_written(coding):
    lines = [
        '"a b.txt"',
        " b.txt ",
        "c.txt # why",
        "./d.txt",
        "schema\\price.txt",
        "'e.txt',  # why",
        "schema/pricce.txt",
    ]
    names = ["a b.txt", "b.txt", "c.txt", "d.txt", "schema/price.txt", "e.txt"]
    files = dict.fromkeys(names, "1\n") | {".thimble/setup": "#!/bin/sh\n", ".thimble/check": "#!/bin/sh\n"}
    thimble = coding(files | {".thimble/inputs": on_windows("\n".join(lines), "utf-16")}, spares=True, spare_count=1)
    wait_for_base(thimble)
    first = thimble.ask("!run true")
    assert "already set up" in first and re.findall("`(.*)` matches no file", first) == ["schema/pricce.txt"]
    thimble.remote.commit({"schema/price.txt": "2\n"})
    later = thimble.ask('!run for file in *.txt; do echo 2 > "$file"; done', thread="later")
    assert "already set up" not in later and later.count("matches no file") == 1
    assert "a b.txt and 4 more changed" in thimble.ask("!test", thread="later")


def test_pins_name_their_versions(new_thimble, new_remote):
    thimble = new_thimble().start()
    forms = [
        {".nvmrc": on_windows("20\n", "utf-16"), ".python-version": on_windows("3.11")},
        {"package.json": on_windows('{"engines": {"node": "20"}}'), ".python-version": "cpython@3.11\n"},
        {".nvmrc": "# Café\n20\n".encode("cp1252"), ".python-version": on_windows("3.11\n", "utf-16")},
    ]
    for number, files in enumerate(forms):
        thimble.grant(f"acme/shop{number}", new_remote(f"shop{number}", files))
        shown = thimble.run("repo", "recipe", f"acme/shop{number}").stdout
        assert re.search(r"node\W+20\b", shown) and re.search(r"python\W+3\.11\b", shown), shown


def test_guidance_is_found_and_read_in_both_tiers(new_thimble, new_remote, installation, model):
    remote = new_remote(
        "shop",
        {
            "docs/guide.md": on_windows("Prices are in € here.\n", "utf-16"),
            ".claude/CLAUDE.md": "Say “pence”.\n".encode("cp1252"),
        },
    )
    add_links(remote, {"agents.md": "docs/guide.md", "CLAUDE.md": "gone.md"})
    thimble = new_thimble(model.env).start()
    thimble.grant("acme/shop", remote)
    for tier in "standard", "coding":
        if tier == "coding":
            thimble.enable(installation)
        shown = model.run_tool(thimble, "open_repo", repo="acme/shop", thread=tier).text
        assert shown.count("Prices are in € here.") == 1, shown
        assert "line 1 is not UTF-8" in shown and "pence" in shown
        assert shown.count("CLAUDE.md of acme/shop could not be read") == 1, shown


def test_a_template_is_used_under_any_of_its_names(new_thimble, github, model):
    templates = {
        ".github/Pull_Request_Template.md": on_windows("## Why – and how\n", "cp1252"),
        "docs/pull_request_template.txt": on_windows("## Why\n", "utf-16"),
    }
    thimble = new_thimble(model.env | github.app_env).start()
    for number, (path, content) in enumerate(templates.items()):
        repo = f"acme/shop{number}"
        github.add_repo(repo, {path: content})
        thimble.grant(repo)
        write = call("write_file", repo=repo, path="price.txt", content="2\n")
        model.script(write, call("open_pull_request", repo=repo, title="Raise", body="Free form."), "Done.")
        thimble.ask("Raise it", thread=f"thread{number}")
        told = model.results[-1].text
        assert "has a pull request template" in told and "## Why" in told
        assert ("line 1 is not UTF-8" in told) == (number == 0)


def test_a_skill_from_windows_is_added_and_its_script_runs(talker, model, folder):
    (folder / "vat").mkdir()
    (folder / "vat/skill.md").write_bytes(on_windows("---\nname: vat\ndescription: Adds VAT\n---\n", "utf-16"))
    (folder / "vat/gross").write_bytes(on_windows("#!/bin/sh\necho gross-$((6 * 7))\n"))
    (folder / "vat/rates.csv").write_bytes("Books;7\nCafé;19\n".encode("cp1252"))
    for path in "vat", "vat/skill.md":
        assert "The skill vat is in effect" in talker.run("skill", "add", folder / path).stdout
    assert "Name the folder" in talker.run("skill", "add", folder / "vat/gross", status=1).stderr
    rates = model.run_tool(talker, "load_skill", name="vat", path="rates.csv")
    assert "line 2 is not UTF-8" in rates and "Books;7" in rates
    assert "gross-42" in model.run_tool(talker, "bash", command="~/skills/vat/gross")


def test_keys_work_however_they_were_copied(new_thimble, github, model):
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    given = dict(github.app_env)
    with open(given.pop("THIMBLE_GITHUB_KEY_FILE")) as file:
        pem = file.read()
    name, key, url = model.env.values()
    thimble = new_thimble(given | {"THIMBLE_MODEL": name, "THIMBLE_MODEL_URL": url}).start()
    thimble.env["HOME"] = str(thimble.folder)

    def set_value(line, status=0):
        command = [thimble.program, "connection", "set"]
        done = subprocess.run(command, env=thimble.env, text=True, input=line, capture_output=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    def save(content, status=0):
        (thimble.folder / "app.pem").write_bytes(content)
        return set_value("THIMBLE_GITHUB_KEY_FILE=~/app.pem", status=status)

    for form in pem, textwrap.indent(pem, "  "), f'"{pem}"', pem.replace("\n", " "):
        save(on_windows(form, "utf-16"))
        thimble.grant("acme/shop")
    assert "cut short" in save(pem[:300].encode(), status=1)
    assert "public key" in save(subprocess.check_output(["openssl", "pkey", "-pubout"], input=pem.encode()), status=1)

    refused = set_value(f"THIMBLE_MODEL_KEY='{key},'", status=1)
    assert "ends with ," in refused and key not in refused
    set_value(f"""THIMBLE_MODEL_KEY='"{key}"';""")
    model.script("Hello.")
    assert thimble.ask("Hello").strip() == "Hello."


def test_rules_may_not_name_a_repository_twice(new_thimble):
    thimble = new_thimble().start()
    grants = {"acme/shop": "write", "acme/docs": "read", "Acme/Shop": "read"}
    (thimble.folder / "rules.json").write_text(json.dumps({"agents": {"default": {"grants": grants}}}))
    refusal = thimble.run("rules", "apply", "rules.json", status=1).stderr
    assert "'acme/shop' and 'Acme/Shop'" in refusal and thimble.json("grant", "list") == []
    (thimble.folder / "rules.json").write_text('{\u00a0"agents": {}}')
    assert "no-break space" in thimble.run("rules", "apply", "rules.json", status=1).stderr
