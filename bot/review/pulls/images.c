/* The forges disagree on where code ends, so code is treated like the rest. An invisible character breaks the syntax,
 * and leaves code looking as it did. Whatever is not plainly harmless is broken. */
#include "bot/review/pulls/images.h"

#include <stdbool.h>
#include <string.h>

#include "base/regex.h"
#include "base/secret.h"

#define BREAK "\u200b"
#define FLAGS (G_REGEX_RAW | G_REGEX_CASELESS)
#define ATTRIBUTE " +([\\w-]+)(?:=(?|\"([^\"<>\\n\\r]*)\"|'([^'<>\\n\\r]*)'|([^\\s\"'<>=`]+)))?"

typedef struct {
    const char *forge_url, *template;
    const char *last_link; /* the text's last "](", or NULL */
} Known;

/* The match that begins exactly there, or NULL. `text` is given with its end, so that nothing measures it again. */
static GMatchInfo *match_at(const GRegex *regex, const char *text, const char *end)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match_full(regex, text, end - text, 0, G_REGEX_MATCH_ANCHORED, &match, NULL)
               ? g_steal_pointer(&match)
               : NULL;
}

/* An escape or an entity could spell anything, and `srcset` holds several addresses. */
static bool stays_on_forge(const Known *known, const char *address)
{
    size_t own = known->forge_url && g_str_has_prefix(address, known->forge_url) ? strlen(known->forge_url) : 0;
    return !g_regex_match(REGEX("https?:|//|\\\\|&#|&\\w+;|[\\x00-\\x1f]", FLAGS),
                          address + (address[own] == '/' ? own : 0), 0, NULL);
}

/* The match must end with its address, or a shorter host's name would pass for the template's. */
static bool is_in_template(const Known *known, const GMatchInfo *match)
{
    g_autofree char *whole = g_match_info_fetch(match, 0);
    const char *found = known->template ? strstr(known->template, whole) : NULL;
    return found && (strchr(")>", found[strlen(whole) - 1]) || !g_ascii_isgraph(found[strlen(whole)]));
}

static bool may_stay(const Known *known, const GMatchInfo *match)
{
    g_autofree char *address = g_match_info_fetch(match, 1);
    return stays_on_forge(known, address ?: "") || is_in_template(known, match);
}

/* With no address of its own it needs a definition, and those are checked where they stand. */
static bool is_outside_image(const Known *known, const char *at, const char *end)
{
    g_autoptr(GMatchInfo) plain = match_at(
        REGEX("!\\[[^][`<$\\\\\\n\\r]*+\\](?:(?!\\()|\\(([^\\s()]*+)(?: \"[^\"\\n\\r]*+\")?\\))", FLAGS), at, end);
    return plain ? !may_stay(known, plain) : known->last_link && known->last_link > at;
}

/* The image that uses it may stand in another of the texts that make up a review or a description. */
static bool is_outside_definition(const Known *known, const char *at, const char *end)
{
    g_autoptr(GMatchInfo) match = match_at(REGEX("\\]:[\\s>]*+(\\S{0,300})", FLAGS), at, end);
    return !may_stay(known, match);
}

static bool is_outside_tag(const Known *known, const char *at, const char *end)
{
    g_autoptr(GMatchInfo) name =
        match_at(REGEX("<(?:img|image|source|video|audio|track|embed|object|iframe)(?![\\w-])", FLAGS), at, end);
    g_autoptr(GMatchInfo) plain = name ? match_at(REGEX("<\\w+(?:" ATTRIBUTE ")*+ */?>", FLAGS), at, end) : NULL;
    if (!plain || is_in_template(known, plain))
        return name && !plain;
    g_autofree char *tag = g_match_info_fetch(plain, 0);
    g_autoptr(GMatchInfo) each = NULL;
    for (g_regex_match(REGEX(ATTRIBUTE, FLAGS), tag, 0, &each); g_match_info_matches(each);
         g_match_info_next(each, NULL)) {
        g_autofree char *value = g_match_info_fetch(each, 2);
        if (!stays_on_forge(known, value ?: ""))
            return true;
    }
    return false;
}

/* Gitea shows [[ADDRESS]] as an image if it ends like one. */
static bool is_outside_short_link(const Known *known, const char *at, const char *end)
{
    g_autoptr(GMatchInfo) match = match_at(
        REGEX(
            "\\[\\[((?:(?!\\[\\[|\\]\\]).)*?\\.(?:png|jpe?g|gif|tiff?|webp|bmp|ico|svg)(?:(?!\\[\\[|\\]\\]).)*+)\\]\\]",
            FLAGS),
        at, end);
    return match && !may_stay(known, match);
}

char *images_defuse(const char *markdown, const char *forge_url, const char *template)
{
    static const struct {
        const char *start;
        bool (*is_outside)(const Known *known, const char *at, const char *end);
    } forms[] = {
        {"![", is_outside_image}, {"]:", is_outside_definition}, {"<", is_outside_tag}, {"[[", is_outside_short_link}};
    /* First, since a mask has brackets, and could become an image's label. */
    g_autofree char *text = secret_mask(markdown);
    const Known known = {forge_url, template, g_strrstr(text, "](")};
    GString *safe = g_string_new(NULL);
    for (const char *at = text, *end = text + strlen(text); at < end; at++) {
        g_string_append_c(safe, *at);
        for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
            if (strncmp(at, forms[i].start, strlen(forms[i].start)) == 0 && forms[i].is_outside(&known, at, end))
                g_string_append(safe, BREAK);
    }
    return g_string_free(safe, FALSE);
}
