/* The thread's visitor to its own pages: a warm Chromium, its cookies, and where it has signed in. */
#pragma once
#include "screenshots/page.h"

typedef struct {
    DevTools *devtools;
    Page *page;
    json_t *memory; /* {"cookies", "signed_in"}, kept in the home folder, which outlasts sleep */
} Visitor;

/* Starts Chromium unless a usable one is running. A zeroed Visitor is ready for this. */
bool visitor_wake(Visitor *visitor, Wait wait, GError **error);
void visitor_clear(Visitor *visitor);

/* Loads the URL, signing in first if that was never done or has lapsed. `sign_in` is {"url", "steps"} or NULL. */
bool visitor_load(Visitor *visitor, const char *url, const json_t *sign_in, Wait wait, GError **error);

/* Stores the cookies, session cookies too, and leaves the page. */
void visitor_rest(Visitor *visitor);
