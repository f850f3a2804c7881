#include "workspace/gateway/resolver.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/task.h"
#include "workspace/gateway/poller.h"

enum { ANSWER_LIFE_US = 30 * G_USEC_PER_SEC, FAILURE_LIFE_US = 2 * G_USEC_PER_SEC };

typedef struct {
    char *host;
    Task *task; /* while it runs, it owns `resolution` */
    Resolution resolution;
    int64_t expires_us;
} Lookup;

static struct {
    GTree *lookups; /* only allowed names and the proxy's get here, which bounds it and the threads */
    Watch finished; /* a pipe of Lookup pointers */
    int finished_writer;
    void (*answered)(void);
} resolver;

/* Half the places are kept for each family, since one of the two may have no route. */
static void keep_addresses(Resolution *resolution, const struct addrinfo *found)
{
    size_t of_family[2] = {0};
    for (; found; found = found->ai_next)
        if (found->ai_addrlen <= sizeof(Address) &&
            of_family[found->ai_family == AF_INET]++ < RESOLVER_MAX_ADDRESSES / 2)
            memcpy(&resolution->addresses[resolution->count++], found->ai_addr, found->ai_addrlen);
}

Resolution resolver_look_up(const char *host)
{
    struct addrinfo *found = NULL;
    int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    Resolution resolution = {.failure = gai_strerror(result ? result : EAI_NODATA)};
    if (result == 0) {
        keep_addresses(&resolution, found);
        freeaddrinfo(found);
    }
    return resolution;
}

static void look_up(void *data)
{
    Lookup *lookup = data;
    lookup->resolution = resolver_look_up(lookup->host);
    while (write(resolver.finished_writer, &lookup, sizeof lookup) < 0 && errno == EINTR)
        continue;
}

static void on_finished(void *data G_GNUC_UNUSED)
{
    Lookup *lookup = NULL;
    if (read(resolver.finished.fd, &lookup, sizeof lookup) != sizeof lookup)
        return;
    task_join(g_steal_pointer(&lookup->task));
    lookup->expires_us = g_get_monotonic_time() + (lookup->resolution.count ? ANSWER_LIFE_US : FAILURE_LIFE_US);
    resolver.answered();
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool resolver_open(void (*answered)(void), GError **error)
{
    resolver.lookups = g_tree_new(compare_names);
    resolver.finished = (Watch){-1, on_finished, NULL};
    resolver.answered = answered;
    return pipe_open(&resolver.finished.fd, &resolver.finished_writer, 0, error) &&
           poller_add(&resolver.finished, EPOLLIN, error);
}

const Resolution *resolver_ask(const char *host)
{
    Lookup *lookup = g_tree_lookup(resolver.lookups, host);
    if (!lookup) {
        lookup = g_new0(Lookup, 1);
        lookup->host = g_strdup(host);
        g_tree_insert(resolver.lookups, lookup->host, lookup);
    }
    if (!lookup->task && g_get_monotonic_time() >= lookup->expires_us) {
        lookup->resolution = (Resolution){.failure = "no thread could be started"};
        lookup->task = task_start(look_up, lookup, NULL);
    }
    return lookup->task ? NULL : &lookup->resolution;
}
