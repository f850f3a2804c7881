"""The GitLab stand-in's pre-receive hook: protected branches, push rules and LFS, refused in GitLab's words.

It reads the facts from the file $JOURNAL, and leaves the push's options there. Then it runs the repository's own."""

import json
import os
import re
import subprocess
import sys


def matches(pattern, branch):
    """In a protected branch's name only * is special, and it also matches a slash."""
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), branch))


def git(*args, text=None):
    return subprocess.run(["git", *args], input=text, capture_output=True, text=True, errors="replace").stdout


def branch_problems(facts, old, new, branch):
    rules = [rule for pattern, rule in facts["protected"].items() if matches(pattern, branch)]
    if not new and branch == facts["default_branch"]:
        yield "The default branch of a project cannot be deleted."
    if new and re.match(r"([0-9a-f]{40}|[0-9a-f]{64})(-/|/|$)", branch, re.I):
        yield "You cannot create a branch with a SHA-1 or SHA-256 branch name."
    if rules and not new:
        yield "You can only delete protected branches using the web interface."
    if rules and old and git("rev-list", "-1", old, "--not", new) and not any(rule["force"] for rule in rules):
        yield "You are not allowed to force push code to a protected branch on this project."
    if rules and not any(0 < rule["push"] <= facts["role"] for rule in rules):
        yield f"You are not allowed to {'push code to' if old else 'create'} protected branches on this project."
    pattern = facts["rule"].get("branch_name_regex")
    if new and pattern and branch != facts["default_branch"] and not re.search(pattern, branch):
        yield f"Branch name '{branch}' does not follow the pattern '{pattern}'"


def commit_problems(facts, commit):
    rule = facts["rule"]
    headers, _, message = git("cat-file", "commit", commit).partition("\n\n")
    author, committer = (re.search(rf"^{who} .*<(.*)>", headers, re.M)[1] for who in ("author", "committer"))
    if (pattern := rule.get("commit_message_regex")) and not re.search(pattern, message, re.M):
        yield f"Commit message does not follow the pattern '{pattern}'"
    if (pattern := rule.get("commit_message_negative_regex")) and re.search(pattern, message, re.M):
        yield f"Commit message contains the forbidden pattern '{pattern}'"
    for who, email in (("Committer", committer), ("Author", author)):
        if (pattern := rule.get("author_email_regex")) and not re.search(pattern, email):
            yield f"{who}'s email '{email}' does not follow the pattern '{pattern}'"
    if rule.get("commit_committer_check") and committer not in facts["emails"]:
        yield (
            f"You cannot push commits for '{committer}'. "
            "You can only push commits if the committer email is one of your own verified emails."
        )
    if rule.get("reject_unsigned_commits") and "\ngpgsig " not in headers:
        yield "Commit must be signed with a GPG key"


def file_problems(facts, new):
    rule, objects = facts["rule"], git("rev-list", "--objects", new, "--not", "--all")
    listing = git("cat-file", "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)", text=objects)
    blobs = re.findall(r"^blob (\w+) (\d+) (.*)", listing, re.M)
    for _, size, path in blobs:
        if (pattern := rule.get("file_name_regex")) and re.search(pattern, path):
            yield f'File name {path} was prohibited by the pattern "{pattern}".'
        if 0 < rule.get("max_file_size", 0) << 20 < int(size):
            yield f'File "{path}" is larger than the allowed size of {rule["max_file_size"]} MiB.'
    small = git("cat-file", "--batch", text="".join(f"{name}\n" for name, size, _ in blobs if int(size) < 200))
    pointers = re.findall(r"^version \S+git-lfs\S+\noid sha256:(\w+)$", small, re.M)
    if facts["lfs"] is not None and not set(pointers) <= set(facts["lfs"]):
        yield 'LFS objects are missing. Ensure LFS is properly set up or try a manual "git lfs push --all".'


def problems(facts, updates):
    for *ends, ref in map(str.split, updates.splitlines()):
        old, new = (end if end.strip("0") else None for end in ends)
        if ref.startswith("refs/heads/"):
            yield from branch_problems(facts, old, new, ref.removeprefix("refs/heads/"))
        if new:
            for commit in git("rev-list", new, "--not", "--all").split() if facts["rule"] else []:
                yield from commit_problems(facts, commit)
            yield from file_problems(facts, new)


def main():
    updates, count = sys.stdin.read(), int(os.environ.get("GIT_PUSH_OPTION_COUNT", 0))
    with open(os.environ["JOURNAL"]) as journal:
        facts = json.load(journal)
    with open(os.environ["JOURNAL"], "w") as journal:
        json.dump({"options": [os.environ[f"GIT_PUSH_OPTION_{number}"] for number in range(count)]}, journal)
    if problem := next(problems(facts, updates), None):
        sys.exit(f"GitLab: {problem}")
    if os.access("hooks/pre-receive", os.X_OK):
        sys.exit(subprocess.run(["hooks/pre-receive"], input=updates, text=True).returncode)


if __name__ == "__main__":
    main()
