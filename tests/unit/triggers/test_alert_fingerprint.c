#include <glib.h>

#include "bot/triggers/alerts/fingerprint.h"

/* As the apps' posts read once their blocks and attachments are text. */
#define SENTRY(error, message, tags, id) \
    "[shop] " error ": " message "\n:red_circle: *" error \
    "* (https://s.test/issues/7/?referrer=slack)\npay in charge\n" \
    "```" message "```\n" tags \
    "\nState: *New*   First Seen: *Just now*\nProject: shop    Alert: Errors    Short ID: " id
#define GRAFANA_HOST(host) "\nValue: A=91.5, B=1\nLabels:\n - alertname = HighCPU\n - instance = " host "\n"

static const char *const alike[][2] = {
    {SENTRY("KeyError", "'ann'", "browser: `Chrome`", "SHOP-4F"),
     SENTRY("KeyError", "'bob'", "browser: `Safari`", "SHOP-4F")},
    {"[FIRING:1] HighCPU (web-1)\n**Firing**" GRAFANA_HOST("web-1"),
     "[FIRING:2] HighCPU\n**Firing**" GRAFANA_HOST("web-1") GRAFANA_HOST("web-2")},
    {"TypeError in checkout. Events: 1 State: New First Seen: Just now",
     "TypeError in checkout. Events: 1,204 State: Ongoing First Seen: 3 hours ago"},
    {"Triggered: CPU at 91.5% on web-01 (https://m.test/1?from=17)",
     "Re-Triggered: CPU at 100% on web-12 (https://m.test/2?to=abc)"},
    {"Incident #41 Q1AB9XKZT: slow for 1 minute", "Incident #1042 Q3ZZ0PLMA: slow for 12 minutes"},
    {"order 9f1c2b7e-abcd-4e21-bead-0c9d8e7f6a5b failed for ann@a.test",
     "order faceface-0000-4aaa-8bbb-deadbeefcafe failed for bob.ray@b.test"},
    {"failed on Mon, Jan 4 2027 09:15:02 AM CET after 250ms",
     "failed on Saturday, October 30 2027 11:00:59 PM CEST after 3 s"},
    {"at 2027-01-04T09:15:02Z in deadbeef", "at 2028-12-30T23:59:59.123Z in a1b2c3d"},
    {"pod api-7d9f8b6c5d-xkwpl restarted", "pod api-5c4b9d7f8-q2zzt restarted"},
    {"no such customer cus_NffrFeUfNV2Hib", "no such customer cus_Q8xw0Lk"},
};

static const char *const different[][2] = {
    {SENTRY("HTTPError", "404", "", "SHOP-41"), SENTRY("HTTPError", "503", "", "SHOP-42")},
    {SENTRY("KeyError", "Short ID: SHOP-1", "", "SHOP-2"), SENTRY("KeyError", "Short ID: SHOP-1", "", "SHOP-3")},
    {"TypeError in checkout", "TypeError in login"},
    {"Utf8Error in parser", "Base64Error in parser"},
    {"host is slow", "test is slow"},
    {"s3 is slow", "ec2 is slow"},
    {"Triggered: CPU high", "Triggered: disk high"},
    {"Warn: CPU high", "Triggered: CPU high"},
    {"pod api-7d9f8b6c5d-xkwpl restarted", "pod worker-7d9f8b6c5d-xkwpl restarted"},
    {"shop-checkout-queue is full", "shop-payments-queue is full"},
    {"failed in load_orders", "failed in load_prices"},
    {"支払いに失敗 12", "ログインに失敗 12"},
};

static bool are_alike(const char *const pair[2])
{
    g_autofree char *first = alert_fingerprint(pair[0]), *second = alert_fingerprint(pair[1]);
    g_test_message("%s", pair[0]);
    return g_str_equal(first, second);
}

static void test_grouping(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(alike); i++)
        g_assert_true(are_alike(alike[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(different); i++)
        g_assert_false(are_alike(different[i]));
}

static void test_recoveries(void)
{
    g_assert_true(alert_is_recovery("Recovered: CPU high"));
    g_assert_true(alert_is_recovery(":white_check_mark: *[RESOLVED]* Disk full"));
    g_assert_true(alert_is_recovery("OK: \"latency\" in eu-west"));
    g_assert_true(alert_is_recovery("@here @on-call\n[RESOLVED] HighCPU (web-1)"));
    g_assert_true(alert_is_recovery("[P2] [Recovered on {host:web-1}] CPU high"));
    g_assert_true(alert_is_recovery("Resolved #41 (https://p.test/incidents/Q1): slow"));
    g_assert_true(alert_is_recovery("Acknowledged #41: slow"));
    g_assert_true(alert_is_recovery("Incident Resolved\nslow"));
    g_assert_false(alert_is_recovery("@here\n[FIRING:1] HighCPU\n**Firing**\n**Resolved**\n"));
    g_assert_false(alert_is_recovery("Triggered: the host could not be resolved: db"));
    g_assert_false(alert_is_recovery("Recovered from a panic in checkout"));
    g_assert_false(alert_is_recovery("OkHttpException: timeout"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/alerts/grouping", test_grouping);
    g_test_add_func("/alerts/recoveries", test_recoveries);
    return g_test_run();
}
