/* Keeping a pull request's description current. */
#include "base/secret.h"
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/followed.h"
#include "bot/review/receipts/receipts.h"

enum { MAX_NAME = 100, MAX_SCREENSHOTS = 10 };

/* Links, not pictures: a forge cannot show what only Slack's members may see. */
static bool append_screenshots(GString *text, Pulls *pulls, const Thread *thread, GError **error)
{
    json_auto_t *shots = store_rows(
        pulls->store, error,
        "SELECT coalesce(nullif(text, ''), files ->> '$[0].name', 'screenshot') AS name,"
        " coalesce(delivery ->> 'link', ?) AS link FROM posts WHERE thread = ? AND key LIKE '%" POST_PICTURE "'"
        " ORDER BY id DESC LIMIT ?",
        sql_text(thread->link), sql_int(thread->id), sql_int(MAX_SCREENSHOTS));
    if (json_array_size(shots) > 0)
        g_string_append(text, "\n\nScreenshots in the thread, newest first:\n");
    for (size_t i = 0; i < json_array_size(shots); i++) {
        const char *link = json_get_text(json_array_get(shots, i), "link", NULL);
        g_autofree char *name = post_format_code(json_get_text(json_array_get(shots, i), "name", ""), MAX_NAME);
        if (link)
            g_string_append_printf(text, "\n- [%s](%s)", name, link);
        else
            g_string_append_printf(text, "\n- %s", name);
    }
    return shots != NULL;
}

char *followed_record(Pulls *pulls, const Thread *thread, const json_t *row, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *receipt =
        receipts_markdown(pulls->receipts, json_get_text(row, "mirror", ""), json_get_text(row, "branch", ""));
    if (receipt) {
        g_string_append(text, g_strchomp(receipt));
    } else {
        g_autofree char *requester = post_format_code(json_get_text(row, "requester", ""), MAX_NAME);
        g_string_append_printf(text, "Requested by %s", requester);
        if (thread->link)
            g_string_append_printf(text, " in [this thread](%s)", thread->link);
        g_string_append_c(text, '.');
    }
    if (json_get_text(row, "footnote", NULL))
        g_string_append_printf(text, "\n\n%s", json_get_text(row, "footnote", ""));
    return append_screenshots(text, pulls, thread, error) ? secret_mask(g_string_append(text, "\n\n---")->str) : NULL;
}

bool followed_describe(Followed *pull, bool always, GError **error)
{
    g_autofree char *facts = followed_record(pull->pulls, pull->thread, pull->row, error);
    if (!facts)
        return false;
    if (!always && !pull->remote && g_str_has_suffix(json_get_text(pull->row, "record", ""), facts))
        return true;
    if (!followed_fetch(pull, error))
        return false;
    Description wanted = {.summary = json_get_text(pull->row, "summary", ""),
                          .revised = json_get_int(pull->row, "revised", 0),
                          .record = facts,
                          .last_record = json_get_text(pull->row, "record", NULL)};
    g_autofree char *record = NULL;
    g_autofree char *body = description_update(json_get_text(pull->remote, "body", ""), &wanted, &record);
    if (body && !(followed_check_writable(pull, error) && forge_set_pull_body(pull->item, body, pull->wait, error)))
        return false;
    return g_strcmp0(record, wanted.last_record) == 0 ||
           store_exec(pull->pulls->store, error, "UPDATE pulls SET record = ? WHERE id = ?", sql_text(record),
                      sql_int(pull->id));
}
