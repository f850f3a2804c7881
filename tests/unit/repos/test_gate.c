#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/gate.h"

#define OWN "refs/heads/thimble/fix"
#define PASSES (-1)

typedef struct {
    const char *name;
    RefFacts facts;
    int code;
    const char *found; /* the inspect job's result; NULL checks the ref alone */
} Case;

static const Case cases[] = {
    {"ref/new-branch", {OWN, "new", .default_branch = "main"}, .code = PASSES},
    {"ref/own-branch", {OWN, "new", false, "main", "a", OWNER_THIS_THREAD, "a"}, .code = PASSES},
    {"ref/own-branch-that-was-deleted", {OWN, "new", false, "main", NULL, OWNER_THIS_THREAD, "a"}, .code = PASSES},
    {"ref/default", {"refs/heads/main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/default-under-the-prefix",
     {OWN, "new", false, "thimble/fix", "a", OWNER_THIS_THREAD, "a"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/similar-prefix",
     {"refs/heads/thimbles/x", "new", .default_branch = "main"},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/climbs", {"refs/heads/thimble/../main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/second-refspec", {OWN ":refs/heads/main", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/pattern", {"refs/heads/thimble/*", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/tag", {"refs/tags/thimble/v1", "new", .default_branch = "main"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/deletion", {OWN, NULL, false, "main", "a", OWNER_THIS_THREAD, "a"}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/other-threads",
     {OWN, "new", false, "main", NULL, OWNER_OTHER_THREAD, NULL},
     .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/a-persons", {OWN, "new", false, "main", "a", OWNER_NOBODY, NULL}, .code = ERROR_BRANCH_NOT_ALLOWED},
    {"ref/claimed-but-made-by-another",
     {OWN, "new", false, "main", "a", OWNER_THIS_THREAD, NULL},
     .code = ERROR_BRANCH_NOT_ALLOWED},

    {"commits/on-top-of-anothers",
     {OWN, "new", false, "main", "b", OWNER_THIS_THREAD, "a"},
     PASSES,
     "{'fast_forward':true}"},
    {"commits/behind", {OWN, "new", false, "main", "a", OWNER_THIS_THREAD, "a"}, ERROR_CONFLICT, "{'dropped':['a']}"},
    {"commits/forced-over-own", {OWN, "new", true, "main", "a", OWNER_THIS_THREAD, "a"}, PASSES, "{'dropped':['a']}"},
    {"commits/forced-after-anothers-push",
     {OWN, "new", true, "main", "b", OWNER_THIS_THREAD, "a"},
     ERROR_BRANCH_NOT_ALLOWED,
     "{'dropped':[]}"},
    {"commits/forced-over-anothers",
     {OWN, "new", true, "main", "a", OWNER_THIS_THREAD, "a"},
     ERROR_BRANCH_NOT_ALLOWED,
     "{'dropped':['a','b']}"},
    {"commits/oversized", {OWN, .commit = "new"}, ERROR_FILE_TOO_LARGE, "{'oversized':[{'path':'big'}]}"},
    {"commits/unsafe-path", {OWN, .commit = "new"}, ERROR_INVALID, "{'unsafe':[{'path':'.git/config'}]}"},
    {"commits/workflow", {OWN, .commit = "new"}, ERROR_APPROVAL_REQUIRED, "{'workflows':[{'path':'ci.yml'}]}"},
    {"commits/secret-before-approval",
     {OWN, .commit = "new"},
     ERROR_SECRET_IN_COMMIT,
     "{'workflows':[{'path':'ci.yml'}],'secrets':[{'path':'ci.yml'}]}"},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = g_strdelimit(g_strdup(row->found ?: "{}"), "'", '"');
    json_auto_t *found = json_parse(text, strlen(text), &error);
    json_auto_t *own_commits = json_pack("[s]", "a");
    g_assert_no_error(error);

    bool passed =
        row->found ? gate_check_commits(&row->facts, found, own_commits, &error) : gate_check_ref(&row->facts, &error);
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
