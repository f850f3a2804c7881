/* Reads one HTTP/1 request with http-parser, and applies the rules as soon as its head is known. Pure. */
#pragma once
#include <http_parser.h>

#include "workspace/gateway/downloader/download.h"

typedef struct {
    Download *download; /* may be taken once `complete` is set */
    bool complete;
    bool keep_alive;
    bool http_1_0;

    const Origin *origin;
    http_parser parser;
    GString *target, *name, *value;
    bool in_value;
    GPtrArray *headers;
    GError *refusal;
} Intake;

/* It must stay in place until it is cleared. */
void intake_init(Intake *intake, const Origin *origin);
void intake_clear(Intake *intake);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Intake, intake_clear)

/* Removes from `input` what belongs to this request. Fails as download_admit does. */
G_GNUC_WARN_UNUSED_RESULT bool intake_feed(Intake *intake, GString *input, GError **error);
