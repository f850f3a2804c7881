#include "bot/chat/slack/markup.h"

#include <string.h>

#include "bot/conversation/links.h"

static const struct {
    const char *written;
    char typed;
} entities[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"\u00A0", ' '}};

/* Appends one character or entity, and returns what follows it. */
static const char *read_character(GString *typed, const char *at)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        if (strncmp(at, entities[i].written, strlen(entities[i].written)) == 0) {
            g_string_append_c(typed, entities[i].typed);
            return at + strlen(entities[i].written);
        }
    g_string_append_c(typed, *at);
    return at + 1;
}

static void read_text(GString *typed, const char *text)
{
    while (*text)
        text = read_character(typed, text);
}

static bool is_behind(const char *target, const char *scheme, const char *label)
{
    return g_str_has_prefix(target, scheme) && g_str_equal(target + strlen(scheme), label);
}

static void read_link(GString *typed, const char *target, const char *label)
{
    /* Slack makes a link of a typed "setup.py" or "git@host", and shortens the label of a pasted address. */
    bool added = label && (is_behind(target, "http://", label) || is_behind(target, "mailto:", label) ||
                           g_str_has_prefix(target, "tel:"));
    bool pasted = !label || g_str_equal(target, label) || is_behind(target, "https://", label) ||
                  (strstr(label, "…") && !strchr(label, ' '));
    read_text(typed, pasted && !added ? target : label);
    if (added || pasted)
        return;
    g_string_append(typed, " (");
    read_text(typed, target);
    g_string_append_c(typed, ')');
}

static void read_token(GString *typed, const char *target, const char *label, const MarkupNames *names)
{
    if (target[0] == '@') {
        g_autofree char *name = names->name_of ? names->name_of(names->data, target + 1) : NULL;
        g_string_append_printf(typed, "@%s", name ? name : label ? label : target + 1);
    } else if (target[0] == '#') {
        g_string_append_c(typed, '#');
        read_text(typed, label && *label ? label : target + 1);
    } else if (target[0] == '!' && label && strchr(target, '^')) {
        read_text(typed, label);
    } else if (target[0] == '!') {
        g_string_append_printf(typed, "@%s", target + 1);
    } else {
        read_link(typed, target, label);
    }
}

/* Drops the punctuation that addresses the bot at the start, and the doubled space elsewhere. */
static const char *skip_after_bot(const GString *typed, const char *at)
{
    bool first = typed->len == 0;
    if (first && (*at == ':' || *at == ','))
        at++;
    return !first && typed->str[typed->len - 1] == ' ' && *at == ' ' ? at + 1 : at;
}

char *markup_read(const char *markup, const MarkupNames *names)
{
    GString *typed = g_string_new(NULL);
    for (const char *at = markup; *at;) {
        size_t length = *at == '<' ? strcspn(at + 1, "<>") : 0;
        if (length == 0 || at[1 + length] != '>') {
            at = read_character(typed, at);
            if (typed->len == 1 && g_ascii_isspace(*typed->str))
                g_string_truncate(typed, 0);
            continue;
        }
        g_autofree char *target = g_strndup(at + 1, length);
        char *label = strchr(target, '|');
        if (label)
            *label++ = '\0';
        at += length + 2;
        if (is_behind(target, "@", names->bot_user))
            at = skip_after_bot(typed, at);
        else
            read_token(typed, target, label, names);
    }
    return g_strstrip(g_string_free(typed, FALSE));
}

static void add_link(json_t *links, const char *token)
{
    g_autoptr(GString) url = g_string_new(NULL);
    read_text(url, token);
    char *label = strchr(url->str, '|');
    if (label)
        *label++ = '\0';
    links_add(links, url->str);
    /* Whoever types "example.com/page" has chosen no scheme. */
    g_autofree char *secure =
        label && is_behind(url->str, "http://", label) ? g_strconcat("https://", label, NULL) : NULL;
    if (secure)
        links_add(links, secure);
}

json_t *markup_links(const char *markup)
{
    json_t *links = json_array();
    /* Slack leaves some addresses unmarked, as in a message that was sent through its API. */
    g_autoptr(GString) unmarked = g_string_new(NULL);
    for (const char *at = markup; *at;) {
        size_t length = *at == '<' ? strcspn(at + 1, "<>") : 0;
        if (length == 0 || at[1 + length] != '>') {
            at = read_character(unmarked, at);
            continue;
        }
        g_autofree char *token = g_strndup(at + 1, length);
        add_link(links, token);
        g_string_append_c(unmarked, ' ');
        at += length + 2;
    }
    links_add_from_text(links, unmarked->str);
    return links;
}

static bool names_user(const char *token, const char *user)
{
    size_t length = strlen(user);
    return strncmp(token + 2, user, length) == 0 && strchr("|>", token[2 + length]);
}

bool markup_mentions(const char *markup, const char *user)
{
    for (const char *token = strstr(markup, "<@"); token; token = strstr(token + 2, "<@"))
        if (names_user(token, user))
            return true;
    return false;
}

bool markup_mentions_others(const char *markup, const char *user)
{
    for (const char *token = strchr(markup, '<'); token; token = strchr(token + 1, '<'))
        if ((token[1] == '@' && !names_user(token, user)) || (token[1] == '!' && strncmp(token, "<!date^", 7) != 0))
            return true;
    return false;
}
