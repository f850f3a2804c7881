#include "bot/review/pulls/link.h"

#include <string.h>

#include "base/error.h"

#define REPO "([\\w.-]+/[\\w.-]+)"
#define NUMBER "([1-9][0-9]{0,17})"
#define REST "(?:[/?#]\\S*)?"

/* The first that fits. Gitea's links to a run, which end in /jobs/N, hold no id that its API knows. */
static const struct {
    const char *pattern;
    LinkKind kind;
    bool is_url;
} forms[] = {
    {"(?:" REPO "#|#?)" NUMBER, LINK_NUMBER, false},
    {"/" REPO "/(?:issues|pulls?)/" NUMBER REST, LINK_NUMBER, true},
    {"/" REPO "/commit/([0-9a-f]{7,64})" REST, LINK_COMMIT, true},
    {"/" REPO "/actions/runs/[0-9]+/job/" NUMBER REST, LINK_JOB, true},
    {"/" REPO "/actions/runs/" NUMBER "(?!/jobs/)" REST, LINK_RUN, true},
};

bool link_parse(const char *text, const char *forge_url, Link *link, GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdelimit(g_strdup(text), "<>", ' '));
    bool on_forge = g_ascii_strncasecmp(typed, forge_url, strlen(forge_url)) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *pattern = g_strconcat("\\A", forms[i].pattern, "\\z", NULL);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (forms[i].is_url != on_forge || !g_regex_match(regex, typed + (on_forge ? strlen(forge_url) : 0), 0, &match))
            continue;
        g_autofree char *repo = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        *link = (Link){.kind = forms[i].kind, .repo = *repo ? g_steal_pointer(&repo) : NULL};
        if (link->kind == LINK_COMMIT)
            link->commit = g_steal_pointer(&value);
        else
            link->number = g_ascii_strtoll(value, NULL, 10);
        return true;
    }
    return fail(error, ERROR_INVALID,
                "'%.200s' is not an issue, a pull request or a CI run on %s" NEXT_STEP
                "Give the link to an issue or a pull request there, or OWNER/NAME#NUMBER.",
                typed, forge_url);
}

void link_clear(Link *link)
{
    g_free(link->repo);
    g_free(link->commit);
}
