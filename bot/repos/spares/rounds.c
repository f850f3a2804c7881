/* The keeper's way round the hosts. */
#include <inttypes.h>

#include "base/log.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/builder.h"
#include "bot/repos/spares/state.h"
#include "bot/workspaces/hosts.h"

/* A host that does not answer is not a reason to delete anything. */
static bool is_switched_on(Spares *spares, Wait wait, GError **error)
{
    g_autoptr(GError) off = NULL;
    if (!setting_switch(spares->config, SETTING_spares))
        return false;
    if (coding_check_on(spares->repos, wait, &off))
        return true;
    return !error_is(off, ERROR_SANDBOX_OFF) && !error_is(off, ERROR_SANDBOX_UNSUPPORTED) && fail_take(error, &off);
}

/* While this stays the same, a host that had nothing to do still has nothing. */
static json_t *circumstances(Spares *spares, const json_t *host)
{
    int64_t period_s = MIN(setting_number(spares->config, SETTING_spare_refresh_s), LOOK_EVERY_S);
    HOLD(&spares->lock);
    return json_sprintf("%u %" PRId64 " %" PRId64, spares->upsets, json_get_int(host, "changes", 0),
                        g_get_monotonic_time() / G_USEC_PER_SEC / period_s);
}

/* Every turn's end starts a round, which must not cost a call to every other machine. */
static bool visit(Spares *spares, const json_t *host, bool on, Wait wait)
{
    const char *name = json_get_text(host, "name", "");
    json_auto_t *now = circumstances(spares, host);
    if (!g_str_equal(name, LOCAL_HOST) && json_equal(now, json_object_get(spares->settled, name)))
        return false;
    g_autoptr(GError) error = NULL;
    bool worked = false;
    if (on && json_get_bool(host, "is_open", false))
        worked = keeper_tend(spares, name, wait, &error);
    else
        ledger_clear(spares, name, wait, &error);
    if (error && wait_check(wait, NULL))
        log_warn("keeping spares on %s: %s", name, error->message);
    json_object_set(spares->settled, name, worked ? json_null() : now);
    return worked;
}

bool rounds_work(Spares *spares, Wait wait)
{
    g_autoptr(GError) error = NULL;
    bool on = is_switched_on(spares, wait, &error);
    if (error || !builder_clear(spares, &error)) {
        if (wait_check(wait, NULL))
            log_warn("keeping spares: %s", error->message);
        return false;
    }
    json_auto_t *hosts = bases_hosts(spares->workspaces);
    for (size_t i = 0; i < json_array_size(hosts); i++)
        if (visit(spares, json_array_get(hosts, spares->turn++ % json_array_size(hosts)), on, wait))
            return true;
    return false;
}
