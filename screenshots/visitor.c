#include "screenshots/visitor.h"

#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "screenshots/steps.h"

enum { START_S = 90, REST_S = 5, LEAVE_S = 2, FORM_S = 2, MAX_MEMORY_BYTES = 4 << 20 };

static char *state_path(const char *name)
{
    return g_build_filename(g_get_home_dir(), ".local/state/thimble-browser", name, NULL);
}

static json_t *recall(void)
{
    g_autofree char *path = state_path("visitor.json");
    g_autoptr(GBytes) text = file_read(path, MAX_MEMORY_BYTES, NULL);
    json_auto_t *stored = text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;
    if (json_is_array(json_object_get(stored, "cookies")) && json_is_array(json_object_get(stored, "signed_in")))
        return json_steal(&stored);
    return json_pack("{s[] s[]}", "cookies", "signed_in");
}

static void remember(const Visitor *visitor)
{
    g_autofree char *path = state_path("visitor.json");
    g_autofree char *text = json_format(visitor->memory);
    g_autoptr(GError) error = NULL;
    if (!file_write(path, text, strlen(text), 0600, &error))
        log_warn("keeping the browser's cookies: %s", error->message);
}

void visitor_clear(Visitor *visitor)
{
    page_close(visitor->page);
    devtools_stop(visitor->devtools);
    json_decref(visitor->memory);
    *visitor = (Visitor){0};
}

bool visitor_wake(Visitor *visitor, Wait wait, GError **error)
{
    /* The last page was told to leave, and one that hangs in doing so costs a new browser. */
    if (visitor->page)
        devtools_catch_up(visitor->devtools, wait_seconds(LEAVE_S, NULL));
    if (visitor->page && devtools_is_usable(visitor->devtools))
        return true;
    visitor_clear(visitor);
    g_autofree char *profile = state_path("profile");
    /* Chromium writes its own cookie file late, so it may still hold one that has been deleted since. */
    g_autofree char *stale = state_path("profile/Default/Cookies");
    unlink(stale);
    visitor->devtools = devtools_start(profile, error);
    if (!visitor->devtools)
        return false;
    visitor->memory = recall();
    wait = wait_within(wait, START_S);
    visitor->page = page_open(visitor->devtools, false, wait, error);
    if (!visitor->page)
        return fail_prefix(error, "starting the browser");
    /* Awaited, or the first page could be asked for without them. */
    json_t *cookies = json_pack("{sO}", "cookies", json_object_get(visitor->memory, "cookies"));
    json_decref(devtools_call(visitor->devtools, NULL, "Storage.setCookies", cookies, wait, NULL));
    return true;
}

void visitor_rest(Visitor *visitor)
{
    if (!visitor->page || !devtools_is_usable(visitor->devtools))
        return;
    json_auto_t *jar =
        devtools_call(visitor->devtools, NULL, "Storage.getCookies", NULL, wait_seconds(REST_S, NULL), NULL);
    json_t *cookies = json_object_get(jar, "cookies");
    if (cookies && !json_equal(cookies, json_object_get(visitor->memory, "cookies"))) {
        json_object_set(visitor->memory, "cookies", cookies);
        remember(visitor);
    }
    page_leave(visitor->page);
}

static bool is_same_page(const char *first, const char *second)
{
    size_t length = strcspn(first, "?");
    return length == strcspn(second, "?") && strncmp(first, second, length) == 0;
}

static bool is_at(const Page *page, const char *url)
{
    const json_t *visited = page->activity.visited;
    const char *now = json_string_value(json_array_get(visited, json_array_size(visited) - 1));
    return now && is_same_page(now, url);
}

static bool fill_in_form(Page *page, const json_t *sign_in, Wait wait, GError **error)
{
    const json_t *steps = json_object_get(sign_in, "steps");
    const json_t *first = json_object_get(json_array_get(steps, 0), "selector");
    if (!page_load(page, json_get_text(sign_in, "url", ""), wait, error))
        return false;
    /* An app sends a visitor whom it knows away from its form. */
    if (first && !is_at(page, json_get_text(sign_in, "url", ""))) {
        json_auto_t *form = steps_await(page, "exists", first, FORM_S, wait, NULL);
        if (!form)
            return wait_check(wait, error);
    }
    if (!steps_run(page, steps, wait, error))
        return false;
    page_note(page, "Signed in with the recipe's steps.");
    return true;
}

static bool sign_in_and_load(Visitor *visitor, const char *url, const json_t *sign_in, Wait wait, GError **error)
{
    const char *form = json_get_text(sign_in, "url", "");
    if (!fill_in_form(visitor->page, sign_in, wait, error))
        return fail_prefix(error, "signing in");
    if (!page_load(visitor->page, url, wait, error))
        return false;
    json_t *signed_in = json_object_get(visitor->memory, "signed_in");
    if (is_at(visitor->page, form) && !is_same_page(url, form)) {
        page_note(visitor->page, "Signing in did not work: this is still the sign-in page.");
    } else if (!json_array_has_text(signed_in, form)) {
        json_array_append_new(signed_in, json_text(form));
        remember(visitor);
    }
    return true;
}

bool visitor_load(Visitor *visitor, const char *url, const json_t *sign_in, Wait wait, GError **error)
{
    const char *form = json_get_text(sign_in, "url", NULL);
    if (form && !json_array_has_text(json_object_get(visitor->memory, "signed_in"), form))
        return sign_in_and_load(visitor, url, sign_in, wait, error);
    if (!page_load(visitor->page, url, wait, error))
        return false;
    bool lapsed =
        form && (visitor->page->activity.status == 401 || (is_at(visitor->page, form) && !is_same_page(url, form)));
    return !lapsed || sign_in_and_load(visitor, url, sign_in, wait, error);
}
