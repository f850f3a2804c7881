#include "screenshots/emulation.h"

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"

#define ANDROID(kind) \
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 " kind "Safari/537.36"

static const Device devices[] = {
    {"desktop", 1280, 800, 1, NULL},
    {"tablet", 820, 1180, 1, ANDROID("")},
    {"phone", 390, 844, 2, ANDROID("Mobile ")},
};

Emulation emulation_default(void)
{
    return (Emulation){.device = &devices[0]};
}

static const Device *find_device(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        if (g_str_equal(devices[i].name, name))
            return &devices[i];
    return or_null(fail(error, ERROR_INVALID, "the device must be desktop, tablet or phone"));
}

static bool fail_timezone(const char *name, GError **error)
{
    return fail(error, ERROR_INVALID, "no time zone is named '%.64s'" NEXT_STEP "Give a name such as Europe/Paris.",
                name);
}

bool emulation_parse(Emulation *emulation, const json_t *request, GError **error)
{
    const char *language = json_get_text(request, "language", NULL);
    const char *timezone = json_get_text(request, "timezone", NULL);
    if (language && !g_regex_match(REGEX("^([a-zA-Z]{2,3}([-_][a-zA-Z\\d]{2,8}){0,3})?\\z", 0), language, 0, NULL))
        return fail(error, ERROR_INVALID, "'%.64s' is not a language's tag" NEXT_STEP "Give one such as fr or fr-FR.",
                    language);
    if (language)
        g_strlcpy(emulation->language, language, sizeof emulation->language);
    g_strdelimit(emulation->language, "_", '-');
    if (timezone && g_strlcpy(emulation->timezone, timezone, sizeof emulation->timezone) >= sizeof emulation->timezone)
        return fail_timezone(timezone, error);
    emulation->dark = json_get_bool(request, "dark", emulation->dark);
    emulation->device = find_device(json_get_text(request, "device", emulation->device->name), error);
    return emulation->device != NULL;
}

bool emulation_equal(const Emulation *first, const Emulation *second)
{
    return first->device == second->device && first->dark == second->dark &&
           g_str_equal(first->language, second->language) && g_str_equal(first->timezone, second->timezone);
}

/* "fr-CA,fr", as a browser that is set to fr-CA asks. NULL for the default. */
static json_t *accepted_languages(const char *language)
{
    int general = (int)strcspn(language, "-");
    if (language[general])
        return json_sprintf("%s,%.*s", language, general, language);
    return *language ? json_string(language) : NULL;
}

void emulation_apply(const Emulation *emulation, DevTools *devtools, const char *session)
{
    const Device *device = emulation->device;
    bool mobile = device->user_agent != NULL;
    /* A frame in a process of its own refuses this one, and has its size from the tab. */
    devtools_post(devtools, session, "Emulation.setDeviceMetricsOverride",
                  json_pack("{si si si sb}", "width", device->width, "height", device->height, "deviceScaleFactor",
                            device->scale, "mobile", mobile));
    if (mobile)
        devtools_post(devtools, session, "Emulation.setTouchEmulationEnabled", json_pack("{sb}", "enabled", true));
    devtools_post(devtools, session, "Emulation.setUserAgentOverride",
                  json_pack("{ss so*}", "userAgent", device->user_agent ?: "", "acceptLanguage",
                            accepted_languages(emulation->language)));
    devtools_post(devtools, session, "Emulation.setLocaleOverride", json_pack("{ss}", "locale", emulation->language));
    devtools_post(devtools, session, "Emulation.setTimezoneOverride",
                  json_pack("{ss}", "timezoneId", emulation->timezone));
    devtools_post(devtools, session, "Emulation.setEmulatedMedia",
                  json_pack("{s[{ss ss}]}", "features", "name", "prefers-color-scheme", "value",
                            emulation->dark ? "dark" : "light"));
}

bool emulation_end_touch(DevTools *devtools, const char *session, Wait wait, GError **error)
{
    devtools_post(devtools, session, "Emulation.setTouchEmulationEnabled", json_pack("{sb}", "enabled", false));
    /* That leaves no mouse either. A picture beyond the screen is what makes Chromium apply its flags again. */
    json_t *dot = json_pack("{sb s{si si si si si}}", "captureBeyondViewport", true, "clip", "x", 0, "y", 0, "width", 1,
                            "height", 1, "scale", 1);
    json_auto_t *taken = devtools_call(devtools, session, "Page.captureScreenshot", dot, wait, error);
    return taken != NULL;
}

bool emulation_check_timezone(const Emulation *emulation, DevTools *devtools, const char *session, Wait wait,
                              GError **error)
{
    if (!*emulation->timezone)
        return true;
    g_autoptr(GError) cause = NULL;
    json_decref(devtools_call(devtools, session, "Emulation.setTimezoneOverride",
                              json_pack("{ss}", "timezoneId", emulation->timezone), wait, &cause));
    if (error_is(cause, ERROR_FAILED) && strstr(cause->message, "Invalid"))
        return fail_timezone(emulation->timezone, error);
    return !cause || fail_take(error, &cause);
}
