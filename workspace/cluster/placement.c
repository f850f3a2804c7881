/* Placement: an offer goes into one host's work queue, and the host, which knows its own capacity, takes or declines
 * it. */
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "workspace/cluster/internal.h"
#include "workspace/cluster/subjects.h"
#include "workspace/cluster/transport.h"

enum { OFFER_TIMEOUT_S = 3, BEATS_UNTIL_STALE = 3 };
#define ROUND_PAUSE_S 0.2

typedef enum { UNANSWERED, TAKEN, DECLINED } Answer;

typedef struct {
    int64_t id;
    Session *session;
    Answer answer;
} Offer;

/* One pass over the hosts. */
typedef struct {
    const ClusterWish *wish;
    json_t *asked;
    bool found_any, unanswered;
} Round;

static double fullness(const Session *session)
{
    return session->capacity ? (double)(session->awake + session->open_offers) / (double)session->capacity : 1;
}

/* Lower is better. One that looks full is still asked, last, since a workspace may just have gone to sleep there. */
static double rank(const Session *session, const ClusterWish *wish)
{
    double quiet_s = (double)(g_get_monotonic_time() - session->seen_us) / G_USEC_PER_SEC;
    if (quiet_s > MAX(BEATS_UNTIL_STALE * transport_heartbeat_s(session->timeout_s), OFFER_TIMEOUT_S))
        return 3;
    if (fullness(session) >= 1)
        return 2;
    return fullness(session) + !json_array_has_text(wish->preferred, session->host);
}

static Session *choose(Cluster *cluster, Round *round)
{
    Session *best = NULL;
    for (GTreeNode *node = g_tree_node_first(cluster->sessions); node; node = g_tree_node_next(node)) {
        Session *session = g_tree_node_value(node);
        if (!session->placeable ||
            (round->wish->eligible && !json_array_has_text(round->wish->eligible, session->host)))
            continue;
        round->found_any = true;
        if (!json_object_get(round->asked, session->host) &&
            (!best || rank(session, round->wish) < rank(best, round->wish)))
            best = session;
    }
    return best;
}

/* The lock is held, and given up meanwhile. The open offer keeps the session and its bus. */
static Answer make_offer(Session *session, const char *workspace, Wait wait)
{
    Cluster *cluster = session->cluster;
    Offer offer = {.id = ++cluster->last_offer, .session = session};
    cluster->offers = g_list_prepend(cluster->offers, &offer);
    session->open_offers++;
    pthread_mutex_unlock(&cluster->lock);

    g_autofree char *subject = g_strdup_printf(SUBJECT_OFFERS_QUEUED, session->host);
    json_auto_t *message = message_format(offer_fields, &(OfferMessage){session->id, offer.id, workspace});
    bool stored = bus_store_json(session->bus, subject, message, OFFER_TIMEOUT_S, NULL);

    pthread_mutex_lock(&cluster->lock);
    while (stored && offer.answer == UNANSWERED && session->placeable &&
           wait_condition(&cluster->changed, &cluster->lock, wait, NULL))
        continue;
    cluster->offers = g_list_remove(cluster->offers, &offer);
    session->open_offers--;
    pthread_cond_broadcast(&cluster->changed);
    return session->placeable ? offer.answer : UNANSWERED;
}

static char *ask_each(Cluster *cluster, Round *round, Wait wait)
{
    HOLD(&cluster->lock);
    for (Session *session; wait_check(wait, NULL) && (session = choose(cluster, round));) {
        json_object_set_new(round->asked, session->host, json_true());
        Answer answer = make_offer(session, round->wish->workspace, wait_within(wait, OFFER_TIMEOUT_S));
        if (answer == TAKEN)
            return g_strdup(session->host);
        round->unanswered |= answer == UNANSWERED;
    }
    return NULL;
}

char *cluster_place(Cluster *cluster, const ClusterWish *wish, Wait wait, GError **error)
{
    do {
        json_auto_t *asked = json_object();
        Round round = {.wish = wish, .asked = asked};
        char *host = ask_each(cluster, &round, wait);
        if (host || !wait_check(wait, error))
            return host;
        if (!round.found_any)
            return or_null(fail(error, ERROR_UNAVAILABLE, "no workspace host that could take this has joined"));
        if (!round.unanswered)
            return or_null(fail(error, ERROR_LIMIT_REACHED, "every workspace host is full"));
    } while (wait_sleep(ROUND_PAUSE_S, wait, error));
    return NULL;
}

json_t *placement_note_answer(Session *session, const json_t *args, GError **error)
{
    OfferAnswer answer;
    if (!message_parse(args, offer_answer_fields, &answer, error))
        return NULL;
    Cluster *cluster = session->cluster;
    HOLD(&cluster->lock);
    for (GList *link = cluster->offers; link; link = link->next) {
        Offer *offer = link->data;
        if (offer->session != session || offer->id != answer.offer)
            continue;
        offer->answer = answer.taken ? TAKEN : DECLINED;
        session->awake = answer.awake;
        json_object_set_new(session->report, "awake", json_integer(answer.awake));
        pthread_cond_broadcast(&cluster->changed);
        return json_pack("{s:b}", "in_time", true);
    }
    return json_pack("{s:b}", "in_time", false);
}

void placement_withdraw(Session *session)
{
    Cluster *cluster = session->cluster;
    pthread_cond_broadcast(&cluster->changed);
    while (session->open_offers > 0)
        pthread_cond_wait(&cluster->changed, &cluster->lock);
}
