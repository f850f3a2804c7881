/* What must hold of any text that goes to GitLab. The unit test and the fuzz target share it. */
#pragma once
#include <glib.h>
#include <string.h>

#include "base/regex.h"
#include "git/forge/quick_actions.h"

/* Wider than GitLab's own pattern: it knows of no code block or quotation, and takes any name. */
static inline bool has_quick_action(const char *text)
{
    g_autofree char *plain = g_regex_replace_literal(REGEX("\\r", G_REGEX_RAW), text, -1, 0, "", 0, NULL);
    return g_regex_match(REGEX("(?<![^\\n])/[\\w\\x80-\\xff]+(?:[ \\t\\n\\f\\x0b]|\\z)", G_REGEX_RAW), g_strchug(plain),
                         0, NULL);
}

static inline char *without_padding(const char *text)
{
    return g_regex_replace_literal(REGEX("[\\r \\\\]", G_REGEX_RAW), text, -1, 0, "", 0, NULL);
}

static inline void check_disarmed(const char *text)
{
    g_autofree char *safe = quick_actions_disarm(text), *again = quick_actions_disarm(safe);
    g_autofree char *words = without_padding(text), *kept = without_padding(safe);
    g_assert_false(has_quick_action(safe));
    g_assert_cmpstr(again, ==, safe);
    g_assert_cmpstr(kept, ==, words);
}
