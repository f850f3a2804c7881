#include "bot/chat/slack/pacer.h"

#include "base/error.h"

/* So slow that nothing is given back while the test runs. */
static const Allowance posts = {.method = "chat.postMessage", .channel = "C01", .per_minute = 1, .burst = 6};

static int take_all(Pacer *pacer, const Allowance *allowance, Pace pace)
{
    int taken = 0;
    while (taken < 100 && pacer_take(pacer, allowance, pace | PACE_NO_WAIT, wait_forever(NULL), NULL))
        taken++;
    return taken;
}

static void test_progress_leaves_room_for_answers(void)
{
    Pacer *pacer = pacer_new();
    g_assert_cmpint(take_all(pacer, &posts, PACE_SPARE), ==, 3);
    g_assert_cmpint(take_all(pacer, &posts, PACE_URGENT), ==, 3);
    Allowance elsewhere = posts;
    elsewhere.channel = "C02";
    g_assert_cmpint(take_all(pacer, &elsewhere, PACE_URGENT), ==, 6);
    g_assert_cmpint(take_all(pacer, &elsewhere, PACE_SPARE), ==, 0);
    pacer_free(pacer);
}

static void test_hold_stops_one_method_everywhere(void)
{
    Pacer *pacer = pacer_new();
    pacer_hold(pacer, posts.method, 3600);
    g_autoptr(GError) error = NULL;
    g_assert_false(pacer_take(pacer, &posts, PACE_URGENT, wait_seconds(0.01, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_RATE_LIMITED);
    g_assert_cmpint(take_all(pacer, &(Allowance){.method = "users.info"}, PACE_URGENT), ==, 100);
    pacer_free(pacer);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pacer/progress-leaves-room-for-answers", test_progress_leaves_room_for_answers);
    g_test_add_func("/pacer/hold-stops-one-method-everywhere", test_hold_stops_one_method_everywhere);
    return g_test_run();
}
