/* Slack's markup, read back into what people typed. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *bot_user; /* mentions of this user are left out */
    /* Optional: a new string with the user's name, or NULL. */
    char *(*name_of)(void *data, const char *user);
    void *data;
} MarkupNames;

char *markup_read(const char *markup, const MarkupNames *names);

/* An array of the web addresses in it. A link's label is not one. */
json_t *markup_links(const char *markup);

bool markup_mentions(const char *markup, const char *user);

/* Whether it calls on any person or group but `user`. */
bool markup_mentions_others(const char *markup, const char *user);
