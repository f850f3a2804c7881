/* Asking Slack who is in a channel, and which channels a person is in. */
#pragma once
#include "bot/chat/slack/people.h"

/* One answer. It never changes once it is made, and is counted by reference. */
typedef struct {
    int64_t asked_us, listed_us; /* on the monotonic clock: when the asking began, and that for `members` */
    bool shared;                 /* with another organisation, or about to be */
    bool group;                  /* a group direct message */
    int64_t count;               /* Slack's own count of the members; 0 if it gave none */
    json_t *members;             /* an object whose keys are ids; NULL if they were not asked for */
    json_t *outsiders, *absent;  /* the same: the guests and the external; the apps and the deactivated. Empty for a
                                    shared channel, which is known to have outsiders */
    GError *problem;             /* why the rest is incomplete */
} Membership;

Membership *membership_ref(Membership *membership);
void membership_unref(Membership *membership);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Membership, membership_unref)

/* An answer that holds only a problem, which it takes. */
Membership *membership_failed(GError *problem);

typedef struct {
    SlackApi *api;
    People *people;
    const char *channel;
    bool with_members;      /* a group direct message gets them in any case */
    const Membership *last; /* optional: a large channel's list is used again while its count stays the same */
} MembershipQuery;

/* One round of calls, unless the channel has people whom Slack has not described yet. */
Membership *membership_of_channel(const MembershipQuery *query);

/* The "members" are the person's channels, as far as Thimble can see them. The "outsiders" are the person, or nobody.
 */
Membership *membership_of_person(SlackApi *api, People *people, const char *user);

/* For how long a person's standing is believed, where no event has told of a change. */
enum { STANDING_MAX_AGE_S = 24 * 3600 };
