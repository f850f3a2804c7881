#include "bot/triggers/mentions/visit.h"

#include <inttypes.h>

#include "base/dialect.h"

Visit *visit_begin(Triggers *triggers, Source *source, bool is_pull, int64_t number, Wait wait, GError **error)
{
    json_auto_t *own = source_verify(source, wait, error) ? forge_identity(source->forge, wait, error) : NULL;
    if (!own)
        return NULL;
    g_autoptr(Visit) visit = g_new(Visit, 1);
    *visit = (Visit){triggers,
                     source,
                     {source->forge, source_present_name(source), number},
                     {source->mirror, is_pull, number},
                     .login = g_strdup(json_get_text(own, "login", "")),
                     .writers = json_object(),
                     .wait = wait};
    g_autoptr(GError) cause = NULL;
    visit->remarks = forge_remarks(visit->item, is_pull, wait, &cause);
    if (error_is(cause, ERROR_NOT_FOUND))
        visit->remarks = g_ptr_array_new();
    /* Or a comment could be taken twice: as on an issue, and as on a pull request. */
    if (visit->remarks && visit->remarks->len > 0)
        visit->place.is_pull |= ((const ForgeRemark *)visit->remarks->pdata[0])->describes_pull;
    return visit->remarks ? g_steal_pointer(&visit) : or_null(fail_take(error, &cause));
}

void visit_free(Visit *visit)
{
    g_clear_pointer(&visit->remarks, g_ptr_array_unref);
    g_free(visit->login);
    json_decref(visit->writers);
    g_free(visit);
}

char *remark_key(const ForgeRemark *remark)
{
    static const char *const kinds[] = {[FORGE_DESCRIPTION] = "description",
                                        [FORGE_COMMENT] = "comment",
                                        [FORGE_REVIEW_SUMMARY] = "review",
                                        [FORGE_LINE_COMMENT] = "line"};
    return g_strdup_printf("%s-%" PRId64, kinds[remark->kind], remark->id);
}

char *remark_digest(const ForgeRemark *remark)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, remark->body, -1);
}

const ForgeRemark *visit_find(const Visit *visit, const char *key)
{
    for (guint i = 0; i < visit->remarks->len; i++) {
        g_autofree char *other = remark_key(visit->remarks->pdata[i]);
        if (g_str_equal(key, other))
            return visit->remarks->pdata[i];
    }
    return NULL;
}

bool visit_is_own(const Visit *visit, const ForgeRemark *remark)
{
    return g_ascii_strcasecmp(remark->author, visit->login) == 0;
}

bool visit_has_mark(const Visit *visit, const char *mark)
{
    for (guint i = 0; i < visit->remarks->len; i++) {
        const ForgeRemark *remark = visit->remarks->pdata[i];
        if (visit_is_own(visit, remark) && g_str_has_prefix(remark->body, mark))
            return true;
    }
    return false;
}

bool visit_may_write(Visit *visit, const char *login, bool *may, GError **error)
{
    *may = json_get_bool(visit->writers, login, false);
    if (!json_object_get(visit->writers, login) &&
        !forge_may_write(visit->item.forge, visit->item.repo, login, may, visit->wait, error))
        return false;
    json_object_set_new(visit->writers, login, json_boolean(*may));
    return true;
}

char *visit_name(const Visit *visit)
{
    return g_strdup_printf("%s%c%" PRId64, visit->source->grant->name, visit->place.is_pull ? dialect_pull_sign() : '#',
                           visit->place.number);
}

const char *mention_channel(const AgentRules *agent)
{
    for (char **channel = agent ? agent->channels : NULL; channel && *channel; channel++)
        if (!g_str_equal(*channel, EVERY_CHANNEL))
            return *channel;
    return NULL;
}
