/* A Chromium of our own, and the DevTools protocol over its pipe. For one thread at a time. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct DevTools DevTools;

/* Starts $THIMBLE_BROWSER on the profile folder, which is made if it is missing. */
DevTools *devtools_start(const char *profile, GError **error);
void devtools_stop(DevTools *devtools);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DevTools, devtools_stop)

/* Asks Chromium to end, which makes it write what pages have stored, and waits until it has. Stop it afterwards. */
void devtools_quit(DevTools *devtools, Wait wait);

/* Sends it to all of Chromium's processes. */
void devtools_signal(const DevTools *devtools, int number);

/* False once Chromium has ended, or a handler has failed. */
bool devtools_is_usable(const DevTools *devtools);

/* Events arrive during calls, devtools_listen and devtools_pause. A handler may use devtools_post, but not
 * devtools_call. It fails to end the call in progress. */
typedef bool (*DevToolsHandler)(void *data, const char *session, const char *method, json_t *params, GError **error);
void devtools_add_handler(DevTools *devtools, DevToolsHandler handler, void *data);
void devtools_remove_handler(DevTools *devtools, const void *data);

/* `session` is NULL for the browser itself. Takes `params`, which may be NULL. A refusal is ERROR_FAILED. */
json_t *devtools_call(DevTools *devtools, const char *session, const char *method, json_t *params, Wait wait,
                      GError **error);

/* Sends a command and ignores its reply. A session's commands run in order. */
void devtools_post(DevTools *devtools, const char *session, const char *method, json_t *params);

/* Handles the events that arrive within `seconds`, returning after the first. */
bool devtools_listen(DevTools *devtools, double seconds, Wait wait, GError **error);

/* Handles all that arrive within `seconds`. */
bool devtools_pause(DevTools *devtools, double seconds, Wait wait, GError **error);
