/* Patterns that are compiled once, since compiling one costs far more than a match. */
#pragma once
#include <glib.h>

/* The GRegex of a string literal. It lives as long as the process, and any thread may match with it. */
#define REGEX(pattern, flags) \
    ({ \
        static GRegex *compiled_; \
        if (g_once_init_enter(&compiled_)) \
            g_once_init_leave(&compiled_, g_regex_new("" pattern, flags, 0, NULL)); \
        (const GRegex *)compiled_; \
    })
