#include "bot/workspaces/bases.h"

#include "base/json.h"
#include "bot/config/grants.h"
#include "bot/config/rules.h"
#include "bot/config/settings.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

char *base_key(const Bot *bot, const char *agent, const char *repo, const json_t *installation)
{
    g_autoptr(Grant) grant = grant_find(bot, agent, repo, false, NULL);
    if (!grant)
        return NULL;
    json_auto_t *rules = rules_get(bot);
    json_auto_t *seen =
        json_pack("{s:I, s:o, s:o, s:O?, s:O?, s:O?}", "forge_id", (json_int_t)grant->forge_id, "grants",
                  grants_list(bot, agent), "hosts", allowance_hosts(rules, installation), "variables", grant->variables,
                  "setup", json_object_get(grant->recipe, "setup"), "installation", installation);
    g_autofree char *text = json_format(seen);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

char *base_find(Bot *bot, const char *host, const Thread *thread, const char *repo, const char *mirror,
                const json_t *installation)
{
    /* Other hidden threads are there to see what happens on an empty disk. */
    if (!repo || (thread_is_hidden(thread) && thread->id != BUILDER_THREAD) || !setting_switch(bot, SETTING_spares))
        return NULL;
    /* An old base still serves people while the builder makes the next from nothing. */
    int64_t oldest_ms =
        thread->id == BUILDER_THREAD ? now_ms() - setting_number(bot, SETTING_spare_max_age_s) * 1000 : 0;
    g_autofree char *key = base_key(bot, thread->agent, repo, installation);
    json_auto_t *row = store_row(
        bot->store, NULL,
        "SELECT name FROM bases WHERE host = ? AND agent = ? AND repo = ? AND key = ? AND mirror = ?"
        " AND founded_ms > ?",
        sql_text(host), sql_text(thread->agent), sql_text(repo), sql_text(key), sql_text(mirror), sql_int(oldest_ms));
    return g_strdup(json_get_text(row, "name", NULL));
}

json_t *bases_hosts(Bot *bot)
{
    g_autoptr(GPtrArray) hosts = hosts_list(bot->workspaces->hosts);
    json_t *present = json_array();
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        if (host_state(host) != HOST_AWAY)
            json_array_append_new(present, json_pack("{s:s, s:b, s:I}", "name", host_name(host), "is_open",
                                                     !host_is_closed(host), "changes", (json_int_t)host_changes(host)));
    }
    return present;
}

static json_t *ask_host(Bot *bot, const char *host, const char *op, json_t *taken_args, Wait wait, GError **error)
{
    json_auto_t *args = taken_args;
    return host_call(hosts_named(bot->workspaces->hosts, host), op, args, NULL, NULL, wait_within(wait, HOST_SLOW_S),
                     error);
}

json_t *bases_survey(Bot *bot, const char *host, Wait wait, GError **error)
{
    json_auto_t *status = host_ask_status(hosts_named(bot->workspaces->hosts, host), wait, error);
    json_auto_t *listed = status ? ask_host(bot, host, "base.list", NULL, wait, error) : NULL;
    if (!listed)
        return NULL;
    return json_pack("{s:s, s:O?, s:O?, s:O?}", "host", host, "bases", json_object_get(listed, "bases"), "installation",
                     json_object_get(status, "installation"), "free_disk_mb", json_object_get(status, "free_disk_mb"));
}

void base_direct_builder(Bot *bot, const char *host)
{
    bot->workspaces->builder_host = hosts_named(bot->workspaces->hosts, host);
}

bool base_seal(Bot *bot, const Thread *builder, const char *name, int64_t *size_mb, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "base", name);
    json_auto_t *sealed =
        workspace_call(bot, builder, "base.seal", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    *size_mb = CLAMP(json_get_int(sealed, "size_mb", 0), 0, G_MAXINT32);
    return sealed != NULL;
}

bool base_clear_builder(Bot *bot, const Thread *builder, GError **error)
{
    Wait wait = wait_seconds(HOST_SLOW_S, NULL);
    g_autoptr(Slot) slot = slot_claim(bot->workspaces->slots, builder->id, wait, error);
    if (slot)
        slot_give_up_place(slot);
    return slot && workspace_forget(bot, builder, wait, error);
}

bool base_stock(Bot *bot, const char *host, const char *name, int64_t spares, Wait wait, GError **error)
{
    json_t *args = json_pack("{s:s, s:I}", "base", name, "spares", (json_int_t)spares);
    json_auto_t *done = ask_host(bot, host, "base.stock", args, wait, error);
    return done != NULL;
}

bool base_drop(Bot *bot, const char *host, const char *name, Wait wait, GError **error)
{
    json_auto_t *done = ask_host(bot, host, "base.drop", json_pack("{s:s}", "base", name), wait, error);
    return done != NULL;
}

bool workspaces_are_busy(Bot *bot, const char *host)
{
    return slots_any_held(bot->workspaces->slots, hosts_named(bot->workspaces->hosts, host));
}
