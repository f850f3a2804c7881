#include "base/error.h"
#include "base/json.h"
#include "bot/agent/model/model.h"
#include "bot/tools/table.h"

/* Leaves room for the wrapping that a provider's protocol adds to each tool. */
enum { MAX_FIXED_BYTES = 28500, WRAPPING_BYTES = 40 };

static void test_size(void)
{
    json_auto_t *tools = tools_describe(OFFER_ALL);
    json_auto_t *fixed = json_pack("[s, O]", model_text("prompt.txt"), tools);
    g_autofree char *text = json_format(fixed);
    g_test_message("the tools and the prompt take %zu bytes", strlen(text));
    g_assert_cmpuint(strlen(text) + json_array_size(tools) * WRAPPING_BYTES, <, MAX_FIXED_BYTES);
}

static bool offers(unsigned offer, const char *name)
{
    json_auto_t *tools = tools_describe(offer);
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (g_str_equal(json_get_text(json_array_get(tools, i), "name", ""), name))
            return true;
    return false;
}

static void test_offers(void)
{
    static const struct {
        unsigned lacking;
        const char *kept, *dropped;
    } rows[] = {
        {OFFER_CODING, "edit_file", "screenshot"},   {OFFER_CODING, "bash", "jobs"},
        {OFFER_REPO, "read_file", "search"},         {OFFER_WRITE, "git_diff", "push"},
        {OFFER_FORGE, "push", "open_pull_request"},  {OFFER_FORGE, "git_log", "read_issue"},
        {OFFER_SKILLS, "draft_skill", "load_skill"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_true(offers(OFFER_ALL, rows[i].dropped));
        g_assert_true(offers(OFFER_ALL & ~rows[i].lacking, rows[i].kept));
        g_assert_false(offers(OFFER_ALL & ~rows[i].lacking, rows[i].dropped));
    }
}

static void test_no_repeats(void)
{
    for (unsigned offer = 0; offer <= OFFER_ALL; offer++) {
        json_auto_t *tools = tools_describe(offer);
        g_autofree char *text = json_format(tools);
        g_auto(GStrv) around = g_strsplit(text, "if not the repository opened last", -1);
        g_assert_cmpuint(g_strv_length(around), ==, 2);
    }
}

static void test_arguments(void)
{
    static const struct {
        const char *tool, *args;
        const char *unknown, *known; /* NULL if the call is right */
    } rows[] = {
        {"bash", "{'command': 'ls', 'workdir': 'web'}", "workdir", "timeout_s"},
        {"search", "{'pattern': 'a', 'include': '*.c'}", "include", "glob"},
        {"read_file", "{'file_path': 'a'}", "file_path", "start_line"},
        {"read_rules", "{'all': true}", "all", "read_rules"},
        {"update_plan", "{'steps': [{'title': 'a', 'status': 'pending', 'id': 1}]}", "'id'", "title, status"},
        {"bash", .args = "{'command': 'ls', 'timeout_s': null}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(rows[i].args), "'", '"');
        json_auto_t *args = json_loads(text, 0, NULL);
        g_autoptr(GError) error = NULL;
        json_auto_t *checked = tool_check_arguments(tool_find(rows[i].tool, NULL), args, &error);
        g_assert_true(rows[i].unknown ? !checked && error_is(error, ERROR_INVALID) : checked != NULL);
        g_assert_true(checked || (strstr(error->message, rows[i].unknown) && strstr(error->message, rows[i].known)));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tools/the-fixed-part-of-a-request-stays-small", test_size);
    g_test_add_func("/tools/only-usable-ones-are-offered", test_offers);
    g_test_add_func("/tools/a-shared-argument-is-described-once", test_no_repeats);
    g_test_add_func("/tools/an-unknown-argument-is-refused-by-name", test_arguments);
    return g_test_run();
}
