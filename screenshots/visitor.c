#include "screenshots/visitor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "screenshots/address.h"
#include "screenshots/loading.h"
#include "screenshots/probe.h"
#include "screenshots/steps.h"
#include "screenshots/world.h"

enum { START_S = 90, REST_S = 5, ALIVE_S = 2, FORM_S = 2, QUIT_S = 20, MAX_MEMORY_BYTES = 4 << 20 };
static const double ATTEND_S = 0.002;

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
    page_close(visitor->stranger);
    page_close(visitor->own);
    devtools_stop(visitor->devtools);
    json_decref(visitor->memory);
    *visitor = (Visitor){0};
}

static bool is_running(const Visitor *visitor)
{
    return visitor->devtools && devtools_is_usable(visitor->devtools);
}

static Page *current_page(const Visitor *visitor)
{
    return visitor->stranger ?: visitor->own;
}

bool visitor_wake(Visitor *visitor, Wait wait, GError **error)
{
    if (is_running(visitor))
        return true;
    visitor_clear(visitor);
    g_autofree char *profile = state_path("profile");
    /* Chromium writes its own cookie file late, so it may still hold one that has been deleted since. */
    g_autofree char *cookie_file = state_path("profile/Default/Cookies");
    unlink(cookie_file);
    g_autofree char *workers = state_path("profile/Default/Service Worker");
    if (!file_remove_tree(AT_FDCWD, workers, error) || !(visitor->devtools = devtools_start(profile, error)))
        return false;
    visitor->memory = recall();
    json_t *cookies = json_pack("{sO}", "cookies", json_object_get(visitor->memory, "cookies"));
    g_autoptr(GError) cause = NULL;
    json_decref(
        devtools_call(visitor->devtools, NULL, "Storage.setCookies", cookies, wait_within(wait, START_S), &cause));
    if (!cause || error_is(cause, ERROR_FAILED))
        return true;
    visitor_clear(visitor);
    fail_take(error, &cause);
    return fail_prefix(error, "starting the browser");
}

/* One that has begun to hang since the last call would hang the next page too, and so costs a new browser. */
static bool own_page_answers(Visitor *visitor, Wait wait)
{
    Page *own = visitor->own;
    return !own || (!own->is_lost && page_do(own, "Page.getFrameTree", NULL, wait_within(wait, ALIVE_S), NULL));
}

Page *visitor_new_page(Visitor *visitor, bool signed_out, const Emulation *emulation, Wait wait, GError **error)
{
    g_clear_pointer(&visitor->stranger, page_close);
    visitor->has_open_page = false;
    if (is_running(visitor) && !own_page_answers(visitor, wait))
        visitor_clear(visitor);
    if (!visitor_wake(visitor, wait, error))
        return NULL;
    if (visitor->own && signed_out) {
        page_close_other_tabs(visitor->own);
        page_post(visitor->own, "Page.navigate", json_pack("{ss}", "url", "about:blank"));
    }
    Page **page = signed_out ? &visitor->stranger : &visitor->own;
    if (!*page)
        *page = page_open(visitor->devtools, signed_out, emulation, wait_within(wait, START_S), error);
    if (!*page || !page_emulate(*page, emulation, wait, error))
        return NULL;
    json_array_clear((*page)->notes);
    return *page;
}

Page *visitor_open_page(Visitor *visitor, GError **error)
{
    if (visitor->has_open_page && is_running(visitor) && !current_page(visitor)->is_lost)
        return current_page(visitor);
    return or_null(
        fail(error, ERROR_NOT_FOUND,
             "no page is open: none has loaded, or it has crashed, or the workspace has slept since" NEXT_STEP
             "Leave `continue` out, and give `url` and the steps again."));
}

void visitor_rest(Visitor *visitor)
{
    json_auto_t *jar = is_running(visitor) ? devtools_call(visitor->devtools, NULL, "Storage.getCookies", NULL,
                                                           wait_seconds(REST_S, NULL), NULL)
                                           : NULL;
    json_t *cookies = json_object_get(jar, "cookies");
    if (cookies && !json_equal(cookies, json_object_get(visitor->memory, "cookies"))) {
        json_object_set(visitor->memory, "cookies", cookies);
        remember(visitor);
    }
    if (!cookies || (current_page(visitor) && current_page(visitor)->is_lost))
        visitor_clear(visitor);
}

void visitor_quit(Visitor *visitor, Wait wait)
{
    visitor_rest(visitor);
    if (visitor->devtools)
        devtools_quit(visitor->devtools, wait_within(wait, QUIT_S));
    visitor_clear(visitor);
}

void visitor_attend(Visitor *visitor)
{
    if (!visitor->devtools)
        return;
    if (devtools_pause(visitor->devtools, ATTEND_S, wait_forever(NULL), NULL))
        idling_check(&visitor->idling, visitor->devtools);
    else
        visitor_clear(visitor);
}

void visitor_resume(Visitor *visitor)
{
    if (idling_end(&visitor->idling, visitor->devtools) && current_page(visitor))
        page_note(current_page(visitor), "The page was paused between calls, since it kept a processor busy.");
}

static bool is_same_page(const char *first, const char *second)
{
    size_t length = strcspn(first, "?");
    return length == strcspn(second, "?") && strncmp(first, second, length) == 0;
}

static bool is_at(const Page *page, const char *url)
{
    return is_same_page(activity_url(&page->tab->activity), url);
}

static bool fill_in_form(Page *page, const SignIn *sign_in, Wait wait, GError **error)
{
    const char *first = steps_first_selector(sign_in->steps);
    if (!page_load(page, sign_in->url, wait, error))
        return false;
    /* An app sends a visitor whom it knows away from its form. */
    if (first && !is_at(page, sign_in->url)) {
        json_auto_t *form = world_await(page, "exists", json_text(first), FORM_S, wait, NULL);
        if (!form)
            return wait_check(wait, error);
    }
    if (!steps_run(page, sign_in->steps, wait, error))
        return false;
    page_note(page, "Signed in with the recipe's steps.");
    return true;
}

static bool sign_in_and_load(Visitor *visitor, const char *url, const SignIn *sign_in, Wait wait, GError **error)
{
    Page *page = visitor->own;
    /* The steps were written for the form's usual words. */
    Emulation asked = page->emulation;
    Emulation usual = asked;
    usual.language[0] = '\0';
    if (!page_emulate(page, &usual, wait, error) || !fill_in_form(page, sign_in, wait, error))
        return fail_prefix(error, "signing in");
    if (!page_emulate(page, &asked, wait, error) || !page_load(page, url, wait, error))
        return false;
    json_t *signed_in = json_object_get(visitor->memory, "signed_in");
    if (is_at(page, sign_in->url) && !is_same_page(url, sign_in->url)) {
        page_note(page, "Signing in did not work: this is still the sign-in page.");
    } else if (!json_array_has_text(signed_in, sign_in->url)) {
        json_array_append_new(signed_in, json_text(sign_in->url));
        remember(visitor);
    }
    return true;
}

static bool visit(Visitor *visitor, const char *url, const SignIn *sign_in, Wait wait, GError **error)
{
    Page *page = current_page(visitor);
    const char *form = visitor->stranger ? NULL : sign_in->url;
    if (form && !json_array_has_text(json_object_get(visitor->memory, "signed_in"), form))
        return sign_in_and_load(visitor, url, sign_in, wait, error);
    if (!page_load(page, url, wait, error))
        return false;
    bool lapsed = form && (page->tab->activity.status == 401 || (is_at(page, form) && !is_same_page(url, form)));
    return !lapsed || sign_in_and_load(visitor, url, sign_in, wait, error);
}

static char *with_https(const char *url)
{
    return url ? g_strconcat("https", url + strcspn(url, ":"), NULL) : NULL;
}

bool visitor_load(Visitor *visitor, const char *url, const SignIn *sign_in, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool loaded = visit(visitor, url, sign_in, wait, &cause);
    /* Only now, so that a plain server's log is spared the question. */
    bool refused = error_is(cause, ERROR_UNAVAILABLE) || current_page(visitor)->tab->activity.status == 400;
    if (refused && g_str_has_prefix(url, "http:") && address_is_local(url) &&
        probe_speaks_tls(address_local_port(url), wait)) {
        g_autofree char *secure = with_https(url);
        g_autofree char *form = with_https(sign_in->url);
        g_clear_error(&cause);
        loaded = visit(visitor, secure, &(SignIn){form, sign_in->steps}, wait, &cause);
    }
    visitor->has_open_page = loaded;
    return loaded || fail_take(error, &cause);
}
