/* Keeping a pull request's description current. */
#include "base/secret.h"
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/locked_pull.h"
#include "bot/review/pulls/pictures.h"

enum { MAX_NAME = 100 };

char *pulls_text_for(const Source *source, const char *text)
{
    g_autofree char *masked = secret_mask(text);
    return source->forge ? forge_stored_text(source->forge, masked) : g_steal_pointer(&masked);
}

char *pulls_write_record(Pulls *pulls, const Source *source, const Thread *thread, const Pull *pull, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *receipt = NULL;
    if (!receipts_markdown(pulls->receipts, pull->mirror, pull->branch, &receipt, error))
        return NULL;
    if (receipt) {
        g_string_append(text, g_strchomp(receipt));
    } else {
        g_autofree char *requester = post_format_code(pull->requester, MAX_NAME);
        g_string_append_printf(text, "Requested by %s", requester);
        if (thread->link)
            g_string_append_printf(text, " in [this thread](%s)", thread->link);
        g_string_append_c(text, '.');
    }
    if (pull->footnote)
        g_string_append_printf(text, "\n\n%s", pull->footnote);
    if (!pulls_append_pictures(text, pulls, thread, pull, error))
        return NULL;
    return pulls_text_for(source, g_string_append(text, "\n\n" DESCRIPTION_RECORD_END)->str);
}

static bool write_description(LockedPull *pull, bool always, GError **error)
{
    g_autofree char *facts = pulls_write_record(pull->pulls, pull->source, pull->thread, pull->row, error);
    if (!facts)
        return false;
    if (!always && !pull->remote && g_str_has_suffix(pull->row->record ?: "", facts))
        return true;
    if (!locked_pull_fetch(pull, error))
        return false;
    Description wanted = {.summary = pull->row->summary,
                          .revised = pull->row->revised,
                          .record = facts,
                          .last_record = pull->row->record};
    g_autofree char *record = NULL;
    g_autofree char *body = description_update(pull->remote->issue->body, &wanted, &record);
    if (body && !(locked_pull_check_writable(pull, error) && forge_set_pull_body(pull->item, body, pull->wait, error)))
        return false;
    return g_strcmp0(record, wanted.last_record) == 0 ||
           pull_set_record(pull->pulls->store, pull->row->id, record, error);
}

/* Pictures that the forge does not take now must not hold up the rest. */
bool locked_pull_describe(LockedPull *pull, bool always, GError **error)
{
    if (pull->row->is_foreign)
        return true;
    g_autoptr(GError) unsynced = NULL;
    bool synced = locked_pull_sync_pictures(pull, &unsynced);
    return write_description(pull, always, error) && (synced || fail_take(error, &unsynced));
}
