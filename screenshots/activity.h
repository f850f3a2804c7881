/* What a page does while it loads, followed through its DevTools events. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    char *frame; /* the main frame's id */
    bool loading;
    GTree *requests;    /* id to URL, of those that should finish before a picture is taken */
    int64_t changed_us; /* when a request last began or ended */
    int64_t status;     /* of the document */
    /* Arrays of lines, each bounded. */
    json_t *visited; /* the main frame's addresses, in order */
    json_t *console;
    json_t *failed;
} Activity;

void activity_init(Activity *activity, const char *frame);
void activity_clear(Activity *activity);

/* Forgets the page before. */
void activity_reset(Activity *activity);

void activity_record(Activity *activity, const char *method, json_t *params);

/* How long the page has been loaded with no request in flight; 0 while it is busy. */
double activity_quiet_s(const Activity *activity);
