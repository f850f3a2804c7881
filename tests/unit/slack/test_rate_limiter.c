#include "bot/chat/slack/rate_limiter.h"

#include "base/error.h"

/* So slow that nothing is given back while the test runs. */
static const RateLimit posts = {.method = "chat.postMessage", .channel = "C01", .per_minute = 1, .burst = 6};

static int take_all(RateLimiter *limiter, const RateLimit *limit, Priority priority)
{
    int taken = 0;
    while (taken < 100 && rate_limiter_take(limiter, limit, priority | PRIORITY_NO_WAIT, wait_forever(NULL), NULL))
        taken++;
    return taken;
}

static void test_progress_leaves_room_for_answers(void)
{
    RateLimiter *limiter = rate_limiter_new();
    g_assert_cmpint(take_all(limiter, &posts, PRIORITY_SPARE), ==, 3);
    g_assert_cmpint(take_all(limiter, &posts, PRIORITY_URGENT), ==, 3);
    RateLimit elsewhere = posts;
    elsewhere.channel = "C02";
    g_assert_cmpint(take_all(limiter, &elsewhere, PRIORITY_URGENT), ==, 6);
    g_assert_cmpint(take_all(limiter, &elsewhere, PRIORITY_SPARE), ==, 0);
    rate_limiter_free(limiter);
}

static void test_hold_stops_one_method_everywhere(void)
{
    RateLimiter *limiter = rate_limiter_new();
    rate_limiter_hold(limiter, posts.method, 3600);
    g_autoptr(GError) error = NULL;
    g_assert_false(rate_limiter_take(limiter, &posts, PRIORITY_URGENT, wait_seconds(0.01, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_RATE_LIMITED);
    g_assert_cmpint(take_all(limiter, &(RateLimit){.method = "users.info"}, PRIORITY_URGENT), ==, 100);
    rate_limiter_free(limiter);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/limiter/progress-leaves-room-for-answers", test_progress_leaves_room_for_answers);
    g_test_add_func("/limiter/hold-stops-one-method-everywhere", test_hold_stops_one_method_everywhere);
    return g_test_run();
}
