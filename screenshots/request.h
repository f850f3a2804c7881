/* The arguments of browser.shoot. All are read and checked before the page is touched. */
#pragma once
#include "screenshots/capture.h"

typedef enum { LOOK_PICTURE, LOOK_TEXT, LOOK_NONE } Look;

/* Its strings are borrowed from the JSON. */
typedef struct {
    const char *url; /* NULL to go on from the open page */
    const char *sign_in_url;
    GArray *sign_in_steps, *steps;
    Stubs *stubs; /* NULL if none are given */
    const char *script;
    bool signed_out, record;
    Look look;
    Capture capture;
    int64_t commands; /* how many the guest has served that may have changed a file */
} Request;

/* The members that describe the visitor are left to emulation_parse, since their defaults are the page's. */
bool request_parse(Request *request, json_t *given, GError **error);
void request_clear(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)
