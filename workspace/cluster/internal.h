/* What the files of the service's side share. */
#pragma once
#include "base/task.h"
#include "workspace/cluster/bus.h"
#include "workspace/cluster/cluster.h"
#include "workspace/cluster/messages.h"

/* One host, from its request to join until `lost` has returned. The cluster's lock guards what changes. */
typedef struct {
    Cluster *cluster;
    Bus *bus;
    char *host, *machine;
    int64_t ticket; /* the host's number for its request */
    int64_t id;
    int64_t timeout_s;
    Cancel *ending;

    json_t *report; /* as cluster_hosts gives it */
    int64_t awake, capacity;
    int64_t seen_us;
    bool has_answered, placeable;
    int64_t open_offers;
} Session;

struct Cluster {
    Endpoint *endpoint;
    ClusterOptions options;
    Cancel *closing;
    Task *task;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Bus *bus;        /* NULL until it is ready for hosts */
    GError *problem; /* why not */
    natsSubscription *presence;
    GTree *sessions; /* by host */
    GList *offers;
    int64_t last_offer;
};

/* Acts on a host's presence record, which is untrusted. */
void sessions_note_presence(Cluster *cluster, Bus *bus, const char *host, const json_t *record);

/* Returns once every session is over. */
void sessions_end(Cluster *cluster, const char *reason);

/* A host's place.answer request. */
json_t *placement_note_answer(Session *session, const json_t *args, GError **error);

/* Forgets the session's offers, once nothing uses its bus for them. The lock is held. */
void placement_withdraw(Session *session);
