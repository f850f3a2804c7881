/* What the service and hosts tell each other over NATS, beside the host protocol (docs/reference/protocols.md). */
#pragma once
#include "workspace/protocol/message.h"

/* A host's presence record begins with this. One with no ticket says that the host is leaving. */
typedef struct {
    const char *machine;
    int64_t ticket;  /* its random number for one attempt to join */
    int64_t session; /* 0 until the welcome */
} Presence;

/* The rest of a presence record that has a ticket. */
typedef struct {
    const char *version;
    int64_t awake, capacity, free_disk_mb;
    int64_t load_percent, free_memory_mb; /* only shown */
    json_t *spares;                       /* {BASE: count} */
} HostReport;

typedef struct {
    int64_t welcome; /* the ticket */
    int64_t session, timeout_s;
} Welcome;

/* Either turns a ticket down or ends a session. */
typedef struct {
    int64_t refuse, end;
    const char *reason;
} Dismissal;

typedef struct {
    int64_t session, offer;
    const char *workspace;
} OfferMessage;

/* The arguments of place.answer. */
typedef struct {
    int64_t offer, awake;
    bool taken;
} OfferAnswer;

extern const Field presence_fields[], host_report_fields[], welcome_fields[], dismissal_fields[], offer_fields[],
    offer_answer_fields[];
