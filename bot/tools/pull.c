/* Pull requests. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/repos.h"
#include "bot/tools/tool.h"

enum { MAX_TITLE = 250, MAX_BODY = 60000 };

static bool run_open_pull_request(ToolCall *call, GError **error)
{
    g_autofree char *title = text_one_line(json_get_text(call->args, "title", ""), MAX_TITLE);
    const char *body = json_get_text(call->args, "body", "");
    const char *base = json_get_text(call->args, "base", "");
    if (!*title)
        return fail(error, ERROR_INVALID, "a pull request needs a title");
    if (strlen(body) > MAX_BODY)
        return fail(error, ERROR_TOO_LARGE, "a pull request's body may have at most %d bytes", MAX_BODY);
    g_autoptr(Checkout) checkout = checkout_enter(call, error);
    if (!checkout || !checkout_push(call, checkout, title, COMMIT_IF_BRANCH_IS_EMPTY, error))
        return false;
    ForgePull pull = {.head = checkout->branch, .base = *base ? base : checkout->base, .title = title, .body = body};
    json_auto_t *opened = checkout_open_pull(call, checkout, &pull, error);
    if (!opened)
        return false;
    const char *url = json_get_text(opened, "url", "");
    if (json_get_bool(opened, "existed", false))
        g_string_append_printf(call->output, "The branch already has an open pull request: %s\n", url);
    else
        g_string_append_printf(call->output, "Opened a %spull request into `%s`: %s\n",
                               json_get_bool(opened, "draft", false) ? "draft " : "", pull.base, url);
    return true;
}

const Tool pull_tools[] = {
    {
        .name = "open_pull_request",
        .description = "Open a draft pull request from this thread's branch and return its link. Call push first: "
                       "commits are pushed for you, but once the branch has any, uncommitted changes are left out. "
                       "Later pushes update the same pull request, and calling this again only returns its link. You "
                       "cannot merge or approve it.",
        .parameters = "{\"type\": \"object\", \"required\": [\"title\"], \"properties\": {"
                      "\"title\": {\"type\": \"string\", \"description\": \"One line that says what changes\"},"
                      "\"body\": {\"type\": \"string\", \"description\": \"Markdown for the reviewer: what changed, "
                      "why, and what you ran to check it\"},"
                      "\"base\": {\"type\": \"string\", \"description\": \"The branch to merge into, if not the one "
                      "that the work started from\"},"
                      "\"repo\": {\"type\": \"string\", \"description\": \"OWNER/NAME, if not the one opened last\"}}}",
        .step = "Opening a pull request",
        .subject = "title",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .run = run_open_pull_request,
    },
    {0},
};
