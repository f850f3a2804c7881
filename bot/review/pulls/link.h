/* What a link to the forge points at. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { LINK_NUMBER, LINK_COMMIT, LINK_RUN, LINK_JOB } LinkKind;

typedef struct {
    LinkKind kind; /* issues and pull requests share their numbers */
    char *repo;    /* NULL if the text names none */
    int64_t number;
    char *commit;
} Link;

/* Reads a URL under `forge_url`, OWNER/NAME#NUMBER, #NUMBER or NUMBER. */
bool link_parse(const char *text, const char *forge_url, Link *link, GError **error);
void link_clear(Link *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Link, link_clear)
