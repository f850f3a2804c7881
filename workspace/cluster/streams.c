#include "workspace/cluster/streams.h"

#include "base/error.h"
#include "workspace/cluster/subjects.h"
#include "workspace/cluster/transport.h"

#define PRESENCE_STREAM "KV_" PRESENCE_BUCKET
#define SECONDS(count) ((int64_t)(count)*1000 * 1000 * 1000)

enum { COPIES = 3, PRESENCE_KEPT_S = 60, QUEUE_KEPT_S = 3600, REDELIVER_AFTER_S = 2, HEADER_ROOM = 4096 };
enum { PEER_SILENT_S = 8 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsStreamInfo, jsStreamInfo_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsConsumerInfo, jsConsumerInfo_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jsAccountInfo, jsAccountInfo_Destroy)

static bool prepare_stream(Bus *bus, jsStreamConfig *config, GError **error)
{
    g_autoptr(jsStreamInfo) info = NULL;
    natsStatus status = js_GetStreamInfo(&info, bus->jetstream, config->Name, NULL, NULL);
    if (status != NATS_NOT_FOUND)
        return bus_succeeded(status, "looking for a JetStream stream", error);
    config->Storage = js_FileStorage;
    config->MaxMsgSize = TRANSPORT_MAX_MESSAGE + HEADER_ROOM;
    config->Duplicates = SECONDS(1);
    config->Replicas = COPIES;
    jsErrCode code = 0;
    status = js_AddStream(NULL, bus->jetstream, config, NULL, &code);
    if (code == JSStreamReplicasNotSupportedErr) {
        config->Replicas = 1;
        status = js_AddStream(NULL, bus->jetstream, config, NULL, NULL);
    }
    return bus_succeeded(status, "making a JetStream stream", error);
}

static jsConsumerInfo *prepare_consumer(Bus *bus, const char *stream, jsConsumerConfig *config, GError **error)
{
    jsConsumerInfo *info = NULL;
    natsStatus status = js_GetConsumerInfo(&info, bus->jetstream, stream, config->Durable, NULL, NULL);
    if (status == NATS_NOT_FOUND)
        status = js_AddConsumer(&info, bus->jetstream, stream, config, NULL, NULL);
    bus_succeeded(status, "preparing a JetStream consumer", error);
    return info;
}

bool streams_prepare_presence(Bus *bus, GError **error)
{
    /* As js_CreateKeyValue would make it, but without roll-ups: with one header a host could erase every key. */
    jsStreamConfig bucket;
    jsStreamConfig_Init(&bucket);
    bucket.Name = PRESENCE_STREAM;
    bucket.Subjects = (const char *[]){PRESENCE_KEYS ">"};
    bucket.SubjectsLen = 1;
    bucket.MaxMsgsPerSubject = 1;
    bucket.MaxAge = SECONDS(PRESENCE_KEPT_S);
    bucket.DenyDelete = true;

    jsConsumerConfig watch;
    jsConsumerConfig_Init(&watch);
    watch.Durable = "service";
    watch.DeliverSubject = SUBJECT_SERVICE_PRESENCE;
    watch.DeliverPolicy = js_DeliverNew;
    watch.AckPolicy = js_AckNone;
    g_autoptr(jsConsumerInfo) info =
        prepare_stream(bus, &bucket, error) ? prepare_consumer(bus, PRESENCE_STREAM, &watch, error) : NULL;
    if (!info || !info->PushBound)
        return info != NULL;
    return fail(error, ERROR_CONFLICT,
                "another Thimble service is using this NATS account" NEXT_STEP
                "Stop that one, or give this one a NATS server of its own.");
}

/* One message at a time, so that one which is delivered again cannot be overtaken. */
static bool prepare_delivery(Bus *bus, const char *stream, const char *name, char *take_from, char *take_to,
                             GError **error)
{
    g_autofree char *from = take_from;
    g_autofree char *to = take_to;
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.Durable = name;
    config.FilterSubject = from;
    config.DeliverSubject = to;
    config.DeliverPolicy = js_DeliverAll;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = SECONDS(REDELIVER_AFTER_S);
    config.MaxAckPending = 1;
    g_autoptr(jsConsumerInfo) info = prepare_consumer(bus, stream, &config, error);
    return info != NULL;
}

/* A stream for each host: whoever may acknowledge in a work queue can remove any message in it, by its number. */
bool streams_prepare_host(Bus *bus, const char *host, GError **error)
{
    g_autofree char *stream = g_strconcat("THIMBLE_host-", host, NULL);
    g_autofree char *from_host = g_strdup_printf(SUBJECT_FROM_HOST, host);
    g_autofree char *frames = g_strdup_printf(SUBJECT_FRAMES_QUEUED, host);
    g_autofree char *offers = g_strdup_printf(SUBJECT_OFFERS_QUEUED, host);
    jsStreamConfig queue;
    jsStreamConfig_Init(&queue);
    queue.Name = stream;
    queue.Subjects = (const char *[]){from_host, frames, offers};
    queue.SubjectsLen = 3;
    queue.Retention = js_WorkQueuePolicy;
    queue.MaxMsgsPerSubject = (int64_t)TRANSPORT_WINDOW * 4;
    queue.MaxAge = SECONDS(QUEUE_KEPT_S);
    return prepare_stream(bus, &queue, error) &&
           prepare_delivery(bus, stream, "service", g_strdup(from_host), g_strdup_printf(SUBJECT_SERVICE_FRAMES, host),
                            error) &&
           prepare_delivery(bus, stream, "frames", g_strdup(frames), g_strdup_printf(SUBJECT_FRAMES, host), error) &&
           prepare_delivery(bus, stream, "offers", g_strdup(offers), g_strdup_printf(SUBJECT_OFFERS, host), error);
}

/* NATS calls a node that was killed offline only minutes later. `Active` is 0 if the leader has never heard from it. */
static bool is_in_touch(const jsPeerInfo *peer)
{
    return !peer->Offline && peer->Active < SECONDS(PEER_SILENT_S) && (peer->Active > 0 || peer->Current);
}

char *streams_describe(Bus *bus, GError **error)
{
    g_autoptr(jsAccountInfo) account = NULL;
    if (!bus_succeeded(js_GetAccountInfo(&account, bus->jetstream, NULL, NULL), "asking for JetStream", error))
        return NULL;
    g_autoptr(jsStreamInfo) info = NULL;
    natsStatus status = js_GetStreamInfo(&info, bus->jetstream, PRESENCE_STREAM, NULL, NULL);
    if (status == NATS_NOT_FOUND)
        return g_strdup("JetStream answers; the service has not used it yet");
    if (!bus_succeeded(status, "looking at the presence bucket", error))
        return NULL;
    for (int i = 0; info->Cluster && i < info->Cluster->ReplicasLen; i++) {
        const jsPeerInfo *peer = info->Cluster->Replicas[i];
        if (is_in_touch(peer))
            continue;
        return or_null(fail(
            error, ERROR_UNAVAILABLE,
            "the NATS node %s is offline; hosts are lost if another one goes" NEXT_STEP "Start it again.", peer->Name));
    }
    return info->Config->Replicas > 1 ? g_strdup_printf("JetStream keeps %d copies", (int)info->Config->Replicas)
                                      : g_strdup("JetStream runs on one node");
}
