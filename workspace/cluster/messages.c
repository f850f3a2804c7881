#include "workspace/cluster/messages.h"

const Field presence_fields[] = {
    FIELD(Presence, machine, TEXT, REQUIRED),
    FIELD(Presence, ticket, NUMBER, OPTIONAL),
    FIELD(Presence, session, NUMBER, OPTIONAL),
    {0},
};

const Field host_report_fields[] = {
    FIELD(HostReport, version, TEXT, REQUIRED),        FIELD(HostReport, awake, AMOUNT, REQUIRED),
    FIELD(HostReport, capacity, AMOUNT, REQUIRED),     FIELD(HostReport, free_disk_mb, NUMBER, REQUIRED),
    FIELD(HostReport, load_percent, AMOUNT, OPTIONAL), FIELD(HostReport, free_memory_mb, AMOUNT, OPTIONAL),
    FIELD(HostReport, spares, OBJECT, OPTIONAL),       {0},
};

const Field welcome_fields[] = {
    FIELD(Welcome, welcome, NUMBER, REQUIRED),
    FIELD(Welcome, session, NUMBER, REQUIRED),
    FIELD(Welcome, timeout_s, AMOUNT, REQUIRED),
    {0},
};

const Field dismissal_fields[] = {
    FIELD(Dismissal, refuse, NUMBER, OPTIONAL),
    FIELD(Dismissal, end, NUMBER, OPTIONAL),
    FIELD(Dismissal, reason, TEXT, REQUIRED),
    {0},
};

const Field offer_fields[] = {
    FIELD(OfferMessage, session, NUMBER, REQUIRED),
    FIELD(OfferMessage, offer, NUMBER, REQUIRED),
    FIELD(OfferMessage, workspace, NAME, REQUIRED),
    {0},
};

const Field offer_answer_fields[] = {
    FIELD(OfferAnswer, offer, NUMBER, REQUIRED),
    FIELD(OfferAnswer, awake, AMOUNT, REQUIRED),
    FIELD(OfferAnswer, taken, BOOL, REQUIRED),
    {0},
};
