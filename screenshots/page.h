/* One tab. Only the page loaded last hears events, and none does once any page is closed. */
#pragma once
#include "base/embed.h"
#include "screenshots/activity.h"
#include "screenshots/devtools.h"

extern const EmbeddedFile screenshot_assets[];

typedef struct {
    const char *name;
    int width, height, scale;
    const char *user_agent; /* NULL for a desktop, which has no touch screen */
} Device;

const Device *device_find(const char *name, GError **error);

typedef struct {
    DevTools *devtools;
    char *context; /* set for a private page */
    char *target;
    char *session;
    const Device *device;
    Activity activity;
    json_t *notes; /* sentences for whoever looks at the picture */
} Page;

/* A private page starts with no cookies or storage, and leaves none. */
Page *page_open(DevTools *devtools, bool is_private, Wait wait, GError **error);
void page_close(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_close)

void page_emulate(Page *page, const Device *device, bool dark);

/* Both wait until the page has loaded and the network is quiet, but go on without that after a while. */
bool page_load(Page *page, const char *url, Wait wait, GError **error);
bool page_settle(Page *page, Wait wait, GError **error);

/* Shows one of screenshot_assets. */
bool page_load_asset(Page *page, const char *name, Wait wait, GError **error);

/* Takes the pointer off the page, where it would light up whatever scrolls beneath it. */
void page_park_mouse(Page *page);

/* Ends the page's scripts, which would otherwise run until the next picture. */
void page_leave(Page *page);

/* A DevTools command. Each takes `params`. */
json_t *page_call(Page *page, const char *method, json_t *params, Wait wait, GError **error);
bool page_do(Page *page, const char *method, json_t *params, Wait wait, GError **error);

/* Calls a function of in_page.js, taking `argument`, which may be NULL. What it throws is ERROR_INVALID. */
json_t *page_run(Page *page, const char *function, json_t *argument, Wait wait, GError **error);

void page_note(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
