/* A visitor's page: the tab that was loaded, and those that it opened. */
#pragma once
#include "base/embed.h"
#include "screenshots/activity.h"
#include "screenshots/clip.h"
#include "screenshots/emulation.h"
#include "screenshots/stubs.h"

extern const EmbeddedFile screenshot_assets[];

typedef struct {
    char *target; /* also its main frame's id */
    char *session;
    Activity activity;
    bool has_frames; /* other than the main one */
    json_t *remotes; /* its keys are the sessions of the frames that have a process of their own, oldest first */
    json_t *workers; /* its keys are their sessions */
    json_t *frames;  /* by id, those that world_frames gave last */
    json_t *worlds;  /* a frame's id to that of the context where in_page.js is loaded */
} Tab;

typedef struct {
    DevTools *devtools;
    char *context;
    bool is_private;
    GPtrArray *tabs;  /* of Tab, oldest first; never empty */
    Tab *tab;         /* the one in front. Any call to Chromium may change it, and free the one before. */
    bool is_lost;     /* it hangs or has closed itself: only a new page will do */
    bool skips_cache; /* since it has met a response that might go stale there */
    bool has_workers; /* or has had. They use the cache whatever the page does. */
    bool has_stamped; /* the cache holds a stamped response */
    int64_t commands; /* as page_note_commands was last told */
    int bundler_port; /* of the server whose dependencies are in the cache, or 0 */
    char *bundler_socket;
    Emulation emulation;
    Stubs *stubs;
    Clip *clip; /* set during a recording; borrowed */
    Findings findings;
    json_t *notes; /* sentences for whoever looks next */

    json_t *worker_scopes;  /* of the service workers that have been registered */
    json_t *shared_workers; /* the ids of the latest */
    json_t *file_chooser;   /* {"backendNodeId"} of the field whose chooser opened last */
    json_t *dragged;        /* the data of a drag that the browser has handed over to us */
    bool opens_blank_tab;   /* the tab that was announced last has nothing to load */
} Page;

/* A private page starts with no cookies or storage, and leaves none. */
Page *page_open(DevTools *devtools, bool is_private, const Emulation *emulation, Wait wait, GError **error);
void page_close(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_close)

/* Both hold for every tab, and for those that open later. */
bool page_emulate(Page *page, const Emulation *emulation, Wait wait, GError **error);
void page_take_stubs(Page *page, Stubs *stubs);

void page_show_tab(Page *page, Tab *tab);

/* `count` grows with each command or write in the workspace. Stamped responses are forgotten when it has. */
bool page_note_commands(Page *page, int64_t count, Wait wait, GError **error);

/* Call it before a load, so that the cache hides nothing that has changed. */
bool page_forget_stale(Page *page, Wait wait, GError **error);

/* Closes every tab but the first. */
void page_close_other_tabs(Page *page);

/* DevTools commands for the tab in front, or a frame's session. Each takes `params`. One that is not answered loses the
 * page. */
json_t *page_call(Page *page, const char *method, json_t *params, Wait wait, GError **error);
json_t *page_call_session(Page *page, const char *session, const char *method, json_t *params, Wait wait,
                          GError **error);
bool page_do(Page *page, const char *method, json_t *params, Wait wait, GError **error);
void page_post(Page *page, const char *method, json_t *params);

void page_note(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
