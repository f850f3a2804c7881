"""Quick actions: the lines of a description or a note that the GitLab stand-in obeys instead of storing.

It is harsher than GitLab in three ways. Each one that it finds is recorded, whether or not its author may use it.
/merge does not ask for the head commit. Within `>>>` it finds those that GitLab would pass over."""

import re
import subprocess
from xml.etree import ElementTree

from standins.gitlab_accounts import DEVELOPER
from standins.gitlab_items import MENTION

NAMES = """add_child add_contacts add_email approve assign assign_reviewer award blocked_by blocks board_move cc
checkin_reminder clear_health_status clear_weight clone close confidential convert_to_ticket copy_metadata
create_merge_request done draft due duplicate epic estimate estimate_time health_status internal_note iteration label
labels link lock merge milestone move page promote promote_to promote_to_incident publish react ready reassign
reassign_reviewer rebase relabel relate remove_child remove_contacts remove_due_date remove_email remove_epic
remove_estimate remove_iteration remove_label remove_milestone remove_parent remove_reviewer remove_time_estimate
remove_time_spent remove_zoom reopen request_changes request_review reviewer run_pipeline set_parent severity ship shrug
spend spend_time spent status submit_review subscribe tableflip tag target_branch timeline title todo type unapprove
unassign unassign_reviewer unlabel unlink unlock unsubscribe weight zoom"""
COMMAND = rf"^/(?P<name>{'|'.join(NAMES.split())})(?: (?P<argument>[^\n]*))?(?:[ \t\n\v\f]*\n|$)"
FLAGS = re.I | re.M | re.S
# Within a paragraph, a command does not count between backticks or between two lines of HTML.
COMMAND_IN_PARAGRAPH = re.compile(rf"`.+?`|^<[^>]+?>\n.+?\n</[^>]+?>$|{COMMAND}", FLAGS)


def paragraphs(text):
    """The range of lines of each paragraph at the top level: not in code, HTML, a list or a quotation."""
    command = ["cmark-gfm", "--sourcepos", "--to", "xml", "--extension", "table"]
    printable = re.sub(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", "?", text)
    document = ElementTree.fromstring(
        subprocess.run(command, input=printable.encode(), capture_output=True, check=True).stdout
    )
    places = [node.get("sourcepos", "") for node in document if node.tag.endswith("}paragraph")]
    # cmark-gfm gives no place for a paragraph that a table follows at once, so then every line counts.
    found = [re.fullmatch(r"([1-9]\d*):\d+-(\d+):\d+", place) for place in places]
    return [(int(each[1]) - 1, int(each[2])) for each in found] if all(found) else [(0, text.count("\n") + 1)]


def extract(text):
    """The text as GitLab stores it, and its commands, each a name and an argument."""
    text, commands = text.replace("\r", ""), []

    def take(match):
        if match["name"]:
            commands.append((match["name"].lower(), (match["argument"] or "").strip()))
        return "" if match["name"] else match[0]

    if re.search(COMMAND, text, FLAGS):
        lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        for start, end in paragraphs(text):
            lines[start:end] = [COMMAND_IN_PARAGRAPH.sub(take, "".join(lines[start:end]))] + [""] * (end - start - 1)
        text = "".join(lines)
    return text.rstrip("\0\t\n\v\f "), commands


def approve(call, item):
    call.gitlab.record(call.token, "approval", item.web_url)
    item.set_verdict(call.user, "approved")


def merge(call, item, **options):
    call.gitlab.record(call.token, "merge", item.web_url)
    item.merge(call.user, **options)


def start_pipeline(call, project, sha, ref, source):
    call.gitlab.record(call.token, "pipeline", ref)
    return project.add_pipeline(sha, ref, source, call.user)


def start_merge_pipeline(call, item):
    return start_pipeline(call, item.project, item.sha, f"refs/merge-requests/{item.iid}/head", "merge_request_event")


def run_on_merge_request(call, item, name, argument):
    user, project = call.user, item.project
    is_developer = project.role_of(user) >= DEVELOPER
    if name == "merge" and project.allows(user, "merge", item.target_branch) and not item.obstacle():
        merge(call, item)
    elif (name == "approve" or (name, argument) == ("submit_review", "approve")) and is_developer:
        approve(call, item)
    elif name == "unapprove" and user in item.approvers:
        item.set_verdict(user, "unapproved")
    elif name in ("request_changes", "submit_review") and user in item.reviewers:
        wants_changes = name == "request_changes" or argument == "requested_changes"
        item.set_verdict(user, "requested_changes" if wants_changes else "reviewed")
    elif name == "run_pipeline" and is_developer:
        start_merge_pipeline(call, item)
    elif name in ("draft", "ready") and item.may_edit(user):
        item.set_draft(name == "draft")
    elif name in ("assign_reviewer", "reviewer", "request_review") and is_developer:
        named = [user] if argument == "me" else filter(None, map(call.gitlab.users.get, MENTION.findall(argument)))
        item.set_reviewers(user, [*item.reviewers, *named])


def obey(call, item, text):
    """Runs the text's commands as the caller, and returns what is left of it, and their names."""
    text, commands = extract(text)
    for name, argument in commands:
        call.gitlab.record(call.token, "quick action", f"/{name} {argument}".strip())
        if name in ("close", "reopen") and item.may_edit(call.user):
            item.set_state(call.user, name)
        elif name == "title" and argument and item.may_edit(call.user):
            item.title = argument
        elif item.kind == "MergeRequest":
            run_on_merge_request(call, item, name, argument)
    return text, [name for name, _ in commands]
