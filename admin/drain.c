#include "admin/drain.h"

#include <inttypes.h>

#include "admin/control.h"
#include "admin/housekeeping.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/agent/agent.h"
#include "bot/chat/slack/slack.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/triggers/pulls/watch.h"

#define LOOK_EVERY_S 0.02
enum { TERMINAL_GRACE_S = 2 };

static bool slack_is_owed(Service *service)
{
    json_auto_t *status = slack_status(service->slack);
    if (!json_get_text(status, "bot_user", NULL))
        return false;
    json_auto_t *owed = store_row(service->bot->store, NULL,
                                  "SELECT 1 FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL"
                                  " UNION ALL SELECT 1 FROM slack_progress LIMIT 1");
    return json_is_object(owed);
}

void service_drain(Service *service, Cancel *hurry)
{
    Bot *bot = service->bot;
    int64_t limit_s = setting_number(bot->config, SETTING_drain_s);
    Wait wait = wait_seconds((double)limit_s, hurry);
    agent_drain(bot->agent);
    log_info("draining: waiting up to %" PRId64 " s for %u running turns; another signal ends the wait", limit_s,
             agent_count_busy(bot->agent));
    g_clear_pointer(&service->housekeeping, housekeeping_stop);
    g_clear_pointer(&service->pull_watch, pull_watch_stop);
    while ((agent_count_busy(bot->agent) > 0 || slack_is_owed(service)) && wait_sleep(LOOK_EVERY_S, wait, NULL))
        continue;
    /* `thimble ask` has yet to fetch the answer and its files. */
    Wait grace = wait_within(wait, TERMINAL_GRACE_S);
    while (control_has_clients(service->control) && wait_sleep(LOOK_EVERY_S, grace, NULL))
        continue;
    log_info("shutting down; %u unfinished turns go on at the next start", agent_count_busy(bot->agent));
}
