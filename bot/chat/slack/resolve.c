#include "bot/chat/slack/resolve.h"

#include <netdb.h>
#include <poll.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/task.h"

/* Shared with a thread that may outlive the caller's patience. */
typedef struct {
    atomic_int references;
    char *host;
    Cancel *finished;
    int status;
    struct addrinfo *found;
} Lookup;

static void lookup_unref(Lookup *lookup)
{
    if (--lookup->references > 0)
        return;
    g_free(lookup->host);
    cancel_unref(lookup->finished);
    if (lookup->found)
        freeaddrinfo(lookup->found);
    g_free(lookup);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookup, lookup_unref)

static void look_up(void *data)
{
    g_autoptr(Lookup) lookup = data;
    lookup->status = getaddrinfo(lookup->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &lookup->found);
    cancel_trigger(lookup->finished, NULL);
}

GStrv resolve_host(const char *host, Wait wait, GError **error)
{
    g_autoptr(Lookup) lookup = g_new(Lookup, 1);
    *lookup = (Lookup){.references = 2, .host = g_strdup(host), .finished = cancel_new()};
    if (!task_detach(look_up, lookup, error)) {
        lookup->references = 1;
        return NULL;
    }
    while (!cancel_is_triggered(lookup->finished))
        if (!wait_fd(cancel_fd(lookup->finished), POLLIN, wait, error))
            return or_null(fail_prefix(error, "looking up %s", host));
    if (lookup->status != 0)
        return or_null(fail(error, ERROR_UNAVAILABLE, "looking up %s: %s", host, gai_strerror(lookup->status)));
    g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
    for (const struct addrinfo *entry = lookup->found; entry; entry = entry->ai_next) {
        char text[NI_MAXHOST];
        if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
            g_strv_builder_add(addresses, text);
    }
    return g_strv_builder_end(addresses);
}
