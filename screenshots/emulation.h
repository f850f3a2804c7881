/* The kind of visitor that a page is shown to. */
#pragma once
#include "screenshots/devtools.h"

typedef struct {
    const char *name;
    int width, height, scale;
    const char *user_agent; /* NULL for a desktop, which has a mouse and no touch screen */
} Device;

typedef struct {
    const Device *device;
    bool dark;
    char language[36], timezone[64]; /* empty for the workspace's own */
} Emulation;

Emulation emulation_default(void);

/* Changes what the request names: "device", "dark", "language" and "timezone". */
bool emulation_parse(Emulation *emulation, const json_t *request, GError **error);

bool emulation_equal(const Emulation *first, const Emulation *second);

/* Posts the commands to one tab or frame. */
void emulation_apply(const Emulation *emulation, DevTools *devtools, const char *session);

/* Gives a tab that had a touch screen its mouse back. */
bool emulation_end_touch(DevTools *devtools, const char *session, Wait wait, GError **error);

/* Only Chromium knows the time zones, so this asks a tab to take it. */
bool emulation_check_timezone(const Emulation *emulation, DevTools *devtools, const char *session, Wait wait,
                              GError **error);
