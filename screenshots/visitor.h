/* The thread's visitor to its own pages: a warm Chromium, its cookies, and where it has signed in. */
#pragma once
#include "screenshots/idling.h"
#include "screenshots/page.h"

typedef struct {
    DevTools *devtools;
    Page *own;      /* with the thread's cookies */
    Page *stranger; /* without; set only while it is the open one */
    bool has_open_page;
    Idling idling;
    json_t *memory; /* {"cookies", "signed_in"}, kept in the home folder, which outlasts sleep */
} Visitor;

typedef struct {
    const char *url; /* NULL if there is no signing in */
    const GArray *steps;
} SignIn;

/* Starts Chromium unless a usable one is running. A zeroed Visitor is ready for this. */
bool visitor_wake(Visitor *visitor, Wait wait, GError **error);
void visitor_clear(Visitor *visitor);

/* Ends Chromium in good order. Until then it may hold back for a minute what pages have stored, such as a sign-in. */
void visitor_quit(Visitor *visitor, Wait wait);

/* The page in which to load an address. It is the open one from then on. */
Page *visitor_new_page(Visitor *visitor, bool signed_out, const Emulation *emulation, Wait wait, GError **error);

/* The open page, as the last call left it. */
Page *visitor_open_page(Visitor *visitor, GError **error);

/* Loads the URL in the open page, signing in first if that was never done or has lapsed. */
bool visitor_load(Visitor *visitor, const char *url, const SignIn *sign_in, Wait wait, GError **error);

/* Before a call: lets a page that was paused run again. */
void visitor_resume(Visitor *visitor);

/* After a call: stores the cookies, session cookies too. Ends a browser whose page is lost. */
void visitor_rest(Visitor *visitor);

/* Between calls: attends to what the open page has done, such as opening a dialog or asking for a stub. */
void visitor_attend(Visitor *visitor);
