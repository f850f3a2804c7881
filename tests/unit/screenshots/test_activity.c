#include "screenshots/activity.h"

#include "base/json.h"

static void hear(Activity *activity, const char *method, const char *params)
{
    json_auto_t *parsed = json_parse(params, strlen(params), NULL);
    g_assert_nonnull(parsed);
    activity_record(activity, method, parsed);
}

#define JSON(...) #__VA_ARGS__

static void test_leaving_page_is_no_redirect(void)
{
    Findings findings = {0};
    findings_reset(&findings);
    Activity activity;
    activity_init(&activity, "main", &findings);
    activity_reset(&activity);
    hear(&activity, "Page.navigatedWithinDocument", JSON({"frameId" : "main", "url" : "old"}));
    hear(&activity, "Page.frameNavigated", JSON({"frame" : {"id" : "main", "url" : "new"}}));
    g_assert_cmpuint(json_array_size(activity.visited), ==, 1);
    hear(&activity, "Page.navigatedWithinDocument", JSON({"frameId" : "main", "url" : "login"}));
    g_assert_cmpstr(activity_url(&activity), ==, "login");
    activity_clear(&activity);
    findings_clear(&findings);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/screenshots/activity/leaving-page-is-no-redirect", test_leaving_page_is_no_redirect);
    return g_test_run();
}
