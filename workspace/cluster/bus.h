/* One connection to NATS. Once made, it reconnects by itself, to any of the endpoint's servers. */
#pragma once
#include <nats/nats.h>

#include "base/wait.h"
#include "workspace/cluster/endpoint.h"

typedef struct {
    natsConnection *connection;
    jsCtx *jetstream;
} Bus;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsMsg, natsMsg_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsSubscription, natsSubscription_Destroy)

/* Tries each server once. A refused login is ERROR_BAD_CREDENTIALS. */
Bus *bus_connect(const Endpoint *endpoint, GError **error);
void bus_free(Bus *bus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bus, bus_free)

/* Whether it has given up, as it does when its login is withdrawn. */
bool bus_is_closed(Bus *bus);

/* Fails while it is between servers. */
bool bus_check(Bus *bus, GError **error);

/* Turns the status of this thread's last libnats call into an error. True for NATS_OK. */
bool bus_succeeded(natsStatus status, const char *doing, GError **error);

natsSubscription *bus_listen(Bus *bus, const char *subject, GError **error);

/* The next message, or NULL after `seconds` or as soon as the subscription is ended with natsSubscription_Unsubscribe.
 */
natsMsg *bus_next(natsSubscription *subscription, double seconds);

/* The message's JSON, or NULL if it holds none. */
json_t *bus_json(const natsMsg *message);

/* Tells JetStream not to deliver the message again. */
void bus_acknowledge(Bus *bus, const natsMsg *message);

/* Returns once a stream has the message. After a failure it may have it all the same. */
bool bus_store(Bus *bus, const char *subject, const void *data, size_t size, double seconds, GError **error);
bool bus_store_json(Bus *bus, const char *subject, const json_t *value, double seconds, GError **error);

/* Sends to whoever listens now, if anyone does. Takes the value. */
void bus_tell_take(Bus *bus, const char *subject, json_t *value);
