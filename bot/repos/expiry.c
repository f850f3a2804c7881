#include "bot/repos/expiry.h"

#include <inttypes.h>

#include "git/forge/rules.h"

enum { DAY_S = 86400 };

static const int notice_days[] = {14, 7, 1};

void expiry_clear(Expiry *expiry)
{
    g_free(expiry->text);
}

bool expiry_read(Forge *forge, Expiry *expiry, Wait wait, GError **error)
{
    if (!forge_token_expiry(forge, &expiry->expires_s, wait, error))
        return false;
    if (!expiry->expires_s)
        return true;
    int64_t days = MAX((expiry->expires_s - now_ms() / 1000 + DAY_S - 1) / DAY_S, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(notice_days); i++)
        if (days <= notice_days[i])
            expiry->within_days = notice_days[i];
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(expiry->expires_s);
    g_autofree char *date = g_date_time_format(time, "%F");
    expiry->text = expiry->within_days ? g_strdup_printf("Warning: Thimble's %s token expires on %s, within %" PRId64
                                                         " day%s. Make a new one, "
                                                         "and save it on the admin page or as THIMBLE_FORGE_TOKEN.",
                                                         forge_title(forge), date, days, days == 1 ? "" : "s")
                                       : g_strdup_printf("The token is valid until %s.", date);
    return true;
}
