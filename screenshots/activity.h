/* What a page does while it loads, followed through its DevTools events. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* What a page's tabs have reported since the last look. Arrays of lines, each bounded. */
typedef struct {
    json_t *console, *logs; /* errors, and other messages */
    json_t *failed;
    json_t *unreached; /* HOST:PORT of the failed requests to other machines */
    int server_errors; /* scripts' requests to this machine that got no answer, or a 5xx status */
} Findings;

/* A zeroed Findings is ready for either. */
void findings_reset(Findings *findings);
void findings_clear(Findings *findings);

typedef struct {
    const char *frame; /* the main frame's id; borrowed */
    bool loading;
    bool is_leaving;          /* since a reset, until the next page has come */
    bool is_error_page;       /* Chromium's own, in place of one that did not load */
    bool lacks_outside;       /* a request of this document to another machine has failed */
    GTree *requests;          /* id to URL, of those that should finish before a picture is taken */
    unsigned changes;         /* counts the requests that began or ended */
    int64_t expects_until_us; /* a navigation or a new tab has been announced */
    int64_t status;           /* of the document */
    json_t *visited;          /* the main frame's addresses, in order; bounded */
    Findings *findings;       /* borrowed */
} Activity;

void activity_init(Activity *activity, const char *frame, Findings *findings);
void activity_clear(Activity *activity);

/* Forgets the page before. */
void activity_reset(Activity *activity);

void activity_record(Activity *activity, const char *method, json_t *params);

/* Loaded, with no request in flight and none announced. */
bool activity_is_idle(const Activity *activity);

const char *activity_url(const Activity *activity);
