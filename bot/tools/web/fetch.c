#include "bot/tools/web/fetch.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/http/http.h"
#include "base/task.h"

enum { MAX_BODY_BYTES = 16 << 20, MAX_REDIRECTS = 8, SILENCE_S = 10, WHOLE_S = 30 };

typedef struct {
    char *host;
    int answer_fd;
} Question;

static void look_up(void *data)
{
    g_autofree Question *question = data;
    g_autofree char *host = question->host;
    auto_fd int fd = question->answer_fd;
    const Resolution found = resolver_look_up(host);
    send(fd, &found, sizeof found, MSG_NOSIGNAL);
}

/* getaddrinfo has no deadline, so it runs in a thread that can be left behind. */
static bool resolve(const AllowedHost *host, Resolution *found, Wait wait, GError **error)
{
    *found = (Resolution){.addresses = {host->address}, .count = 1};
    if (host->pinned || address_parse(host->host, found->addresses))
        return true;
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return false;
    Question *question = g_new(Question, 1);
    *question = (Question){g_strdup(host->host), theirs};
    if (!task_detach(look_up, question, error)) {
        g_free(question->host);
        g_free(question);
        return false;
    }
    fd_steal(&theirs);
    if (!wait_fd(ours, POLLIN, wait_within(wait, SILENCE_S), error))
        return fail_prefix(error, "looking up %s", host->host);
    return read(ours, found, sizeof *found) == sizeof *found ||
           fail(error, ERROR_FAILED, "looking up %s gave no answer", host->host);
}

static char *list_addresses(const Resolution *found)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < found->count; i++) {
        const Address *address = &found->addresses[i];
        bool is_v4 = address->any.sa_family == AF_INET;
        char text[INET6_ADDRSTRLEN] = "";
        inet_ntop(address->any.sa_family, is_v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, text,
                  sizeof text);
        g_string_append_printf(list, is_v4 ? "%s%s" : "%s[%s]", i ? "," : "", text);
    }
    return g_string_free(list, FALSE);
}

static bool write_body(void *body_fd, const char *chunk, size_t size, GError **error)
{
    return fd_write_all(*(int *)body_fd, chunk, size, error);
}

static HttpResponse *get(const WebRules *rules, const Url *url, int body_fd, Wait wait, GError **error)
{
    AllowedHost host;
    Resolution found;
    if (!web_admit(rules, url, &host, error) || !resolve(&host, &found, wait, error))
        return NULL;
    bool through_proxy = !host.pinned && url_proxy(url);
    if (!web_check_addresses(&host, &found, through_proxy, error))
        return NULL;
    g_autofree char *text = web_url_text(url), *addresses = through_proxy ? NULL : list_addresses(&found);
    static const char *const headers[] = {"Accept: text/html, text/*;q=0.9, */*;q=0.8", NULL};
    const HttpRequest request = {.url = text,
                                 .headers = headers,
                                 .max_bytes = MAX_BODY_BYTES,
                                 .idle_s = SILENCE_S,
                                 .on_data = write_body,
                                 .data = &body_fd,
                                 .is_web_page = true,
                                 .addresses = addresses};
    return http_send(&request, wait, error);
}

static bool fail_status(long status, GError **error)
{
    if (status == 401 || status == 403)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "the server answered %ld: the page needs a sign-in, or is closed to programs" NEXT_STEP
                    "No credential is ever sent. Ask for the content to be pasted or attached.",
                    status);
    ErrorCode code = status == 404 || status == 410 ? ERROR_NOT_FOUND
                     : status == 429                ? ERROR_RATE_LIMITED
                     : status >= 500                ? ERROR_UNAVAILABLE
                                                    : ERROR_FAILED;
    return fail(error, code, "the server answered %ld" NEXT_STEP "Check the address, or try again later.", status);
}

static Url *find_redirect(const Url *from, const char *location, GError **error)
{
    g_autofree char *base = web_url_text(from), *next = url_resolve(base, location);
    Url *url = web_url_parse(next ?: "", error);
    return url ?: or_null(fail_prefix(error, "%s redirects to an address that cannot be read", from->host));
}

static bool follow(const WebRules *rules, const Url *url, int redirects, int body_fd, Fetched *fetched, Wait wait,
                   GError **error)
{
    g_autoptr(HttpResponse) response = get(rules, url, body_fd, wait, error);
    if (!response)
        return redirects ? fail_prefix(error, "after a redirect") : false;
    if (response->status / 100 == 2) {
        *fetched = (Fetched){web_url_text(url), g_strdup(http_header(response, "content-type") ?: "")};
        return true;
    }
    const char *location = response->status / 100 == 3 ? http_header(response, "location") : NULL;
    if (!location)
        return fail_status(response->status, error);
    if (redirects == MAX_REDIRECTS)
        return fail(error, ERROR_LIMIT_REACHED,
                    "the address redirects more than %d times" NEXT_STEP
                    "It may need cookies. Ask for the content to be pasted or attached.",
                    MAX_REDIRECTS);
    g_autoptr(Url) next = find_redirect(url, location, error);
    return next && follow(rules, next, redirects + 1, body_fd, fetched, wait, error);
}

bool web_fetch(const WebRules *rules, const Url *url, int body_fd, Fetched *fetched, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (follow(rules, url, 0, body_fd, fetched, wait_within(wait, WHOLE_S), &cause))
        return true;
    if (error_is(cause, ERROR_TOO_LARGE))
        fail_next_step(&cause, "Look for a smaller page with the part that matters.");
    return fail_take(error, &cause);
}

void fetched_clear(Fetched *fetched)
{
    g_free(fetched->url);
    g_free(fetched->content_type);
}
