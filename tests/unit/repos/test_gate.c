#include "base/error.h"
#include "bot/repos/gate.h"

#define OWN "refs/heads/thimble/fix"
#define PASSES (-1)

typedef struct {
    const char *name;
    RefFacts facts;
    int code;
    const char *dropped; /* by the push, with commas between; NULL checks the ref alone, and "" is a fast-forward */
    unsigned findings;   /* a bit for each FindingKind */
} Case;

#define THEIRS(...) \
    { \
        "refs/heads/fix", "new", .default_branch = "main", .is_continued = true, __VA_ARGS__ \
    }

static const Case cases[] = {
    {"continued/ref", THEIRS(.remote_tip = "a"), .code = PASSES},
    {"continued/deleted", THEIRS(.is_approved = true), .code = ERROR_NOT_FOUND},
    {"continued/became-the-default",
     {"refs/heads/fix", "new", false, "fix", "a", .is_continued = true, .is_approved = true},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"continued/waits", THEIRS(.remote_tip = "a"), ERROR_APPROVAL_REQUIRED, .dropped = ""},
    {"continued/waits-after-a-first-push",
     THEIRS(.remote_tip = "a", .last_pushed = "a", .owner = BRANCH_OF_THIS_THREAD), ERROR_APPROVAL_REQUIRED,
     .dropped = ""},
    {"continued/approved", THEIRS(.remote_tip = "a", .is_approved = true), PASSES, .dropped = ""},
    {"continued/behind", THEIRS(.remote_tip = "a", .is_approved = true), ERROR_CONFLICT, .dropped = "a"},
    {"continued/never-forced", THEIRS(.remote_tip = "a", .last_pushed = "a", .force = true, .is_approved = true),
     ERROR_BRANCH_NOT_ALLOWED, .dropped = "a"},
    {"ref/new-branch", {OWN, "new", .default_branch = "main"}, .code = PASSES},
    {"ref/own-branch", {OWN, "new", false, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"}, .code = PASSES},
    {"ref/own-branch-that-was-deleted",
     {OWN, "new", false, "main", NULL, BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     .code = PASSES},
    {"ref/default", {"refs/heads/main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/default-under-the-prefix",
     {OWN, "new", false, "thimble/fix", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/similar-prefix",
     {"refs/heads/thimbles/x", "new", .default_branch = "main"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/another-prefix",
     {"refs/heads/feature/x", "new", .default_branch = "main", .prefix = "feature/"},
     .code = PASSES},
    {"ref/former-prefix",
     {OWN, "new", .default_branch = "main", .prefix = "feature/"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/pushed-under-a-former-prefix",
     {OWN, "new", false, "main", "a", BRANCH_OF_THIS_THREAD, "a", .prefix = "feature/"},
     .code = PASSES},
    {"ref/default-under-another-prefix",
     {"refs/heads/release-1", "new", .default_branch = "release-1", .prefix = "release-"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/climbs", {"refs/heads/thimble/../main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/second-refspec", {OWN ":refs/heads/main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/pattern", {"refs/heads/thimble/*", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/tag", {"refs/tags/thimble/v1", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/deletion",
     {OWN, NULL, false, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/other-threads",
     {OWN, "new", false, "main", NULL, BRANCH_OF_OTHER_THREAD, .last_pushed = NULL},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/a-persons",
     {OWN, "new", false, "main", "a", BRANCH_OF_NOBODY, .last_pushed = NULL},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/claimed-but-made-by-another",
     {OWN, "new", false, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = NULL},
     .code = ERROR_BRANCH_NOT_ALLOWED},

    {"commits/on-top-of-anothers",
     {OWN, "new", false, "main", "b", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     PASSES,
     .dropped = ""},
    {"commits/behind",
     {OWN, "new", false, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     ERROR_CONFLICT,
     .dropped = "a"},
    {"commits/forced-over-own",
     {OWN, "new", true, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     PASSES,
     .dropped = "a"},
    {"commits/forced-after-anothers-push",
     {OWN, "new", true, "main", "b", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     ERROR_BRANCH_NOT_ALLOWED,
     .dropped = "a"},
    {"commits/forced-over-anothers",
     {OWN, "new", true, "main", "a", BRANCH_OF_THIS_THREAD, .last_pushed = "a"},
     ERROR_BRANCH_NOT_ALLOWED,
     .dropped = "a,b"},
    {"commits/oversized", {OWN, .commit = "new"}, ERROR_FILE_TOO_LARGE, "", 1 << FINDING_OVERSIZED},
    {"commits/unsafe-path", {OWN, .commit = "new"}, ERROR_INVALID, "", 1 << FINDING_UNSAFE_PATH},
    {"commits/workflow", {OWN, .commit = "new"}, ERROR_APPROVAL_REQUIRED, "", 1 << FINDING_WORKFLOW},
    {"commits/secret-before-approval",
     {OWN, .commit = "new"},
     ERROR_SECRET_IN_COMMIT,
     "",
     1 << FINDING_WORKFLOW | 1 << FINDING_SECRET},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(GError) error = NULL;
    const char *own_commits[] = {"a", NULL};
    g_auto(Inspection) found = {.dropped = g_strsplit(row->dropped ?: "", ",", -1)};
    found.fast_forward = !found.dropped[0];
    for (int kind = 0; kind < FINDING_KINDS; kind++) {
        found.findings[kind] = g_array_new(FALSE, FALSE, sizeof(Finding));
        g_array_append_vals(found.findings[kind], &(Finding){"new", "file", ""}, row->findings >> kind & 1);
    }

    RefFacts facts = row->facts;
    facts.prefix = facts.prefix ?: "thimble/";
    bool passed =
        row->dropped ? gate_check_commits(&facts, &found, own_commits, &error) : gate_check_ref(&facts, &error);
    g_assert_cmpint(passed ? PASSES : (int)error_code(error), ==, row->code);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/gate/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
