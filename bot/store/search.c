#include "bot/store/search.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/store/names.h"
#include "bot/store/sql.h"

enum { TRIGRAM = 3, MAX_TYPED_BYTES = 1000, MAX_PEOPLE = 200, MERGE_PAGES = 200 };

void search_clear(Search *search)
{
    g_free(search->match);
    g_free(search->short_text);
}

static bool is_short(const char *term)
{
    return g_utf8_strlen(term, -1) < TRIGRAM;
}

GStrv search_terms(const char *typed)
{
    GPtrArray *terms = g_ptr_array_new();
    g_autoptr(GMatchInfo) found = NULL;
    g_regex_match(REGEX("(?|\"([^\"]+)\"|(\\S+))", 0), typed, 0, &found);
    for (; g_match_info_matches(found); g_match_info_next(found, NULL)) {
        g_autofree char *term = g_match_info_fetch(found, 1);
        bool joins = terms->len > 0 && (is_short(term) || is_short(terms->pdata[terms->len - 1]));
        g_autofree char *before = joins ? g_ptr_array_steal_index(terms, terms->len - 1) : NULL;
        g_ptr_array_add(terms, joins ? g_strconcat(before, " ", term, NULL) : g_steal_pointer(&term));
    }
    g_ptr_array_add(terms, NULL);
    return (GStrv)g_ptr_array_free(terms, FALSE);
}

/* The term itself, and the people whom it names, as the indexes have them. Every row has "slack", which would only be
 * slow. */
static json_t *alternatives(Store *store, const char *term, GError **error)
{
    g_autofree char *folded = names_fold(term);
    g_auto(GStrv) people = store_texts(store, error,
                                       "SELECT substr(id, 6) || ' ' AS value FROM names"
                                       " WHERE id GLOB 'slack:*' AND instr(words, ?) LIMIT ?",
                                       sql_text(folded), sql_int(MAX_PEOPLE));
    json_t *texts = people ? json_pack("[o]", json_text(term)) : NULL;
    for (char **person = people; people && *person; person++)
        json_array_append_new(texts, json_text(*person));
    return texts;
}

/* Each in quotes, so that nothing typed is FTS5's syntax. */
static void append_any_of(GString *match, const json_t *texts)
{
    g_string_append(match, match->len ? " AND (" : "(");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        g_autoptr(GString) quoted = g_string_new(json_string_value(json_array_get(texts, i)));
        text_replace(quoted, "\"", "\"\"");
        g_string_append_printf(match, "%s\"%s\"", i ? " OR " : "", quoted->str);
    }
    g_string_append_c(match, ')');
}

bool search_parse(Store *store, const char *typed, Search *search, GError **error)
{
    if (typed && strlen(typed) > MAX_TYPED_BYTES)
        return fail(error, ERROR_TOO_LARGE, "a search may have %d bytes" NEXT_STEP "Use fewer words.", MAX_TYPED_BYTES);
    g_auto(GStrv) terms = search_terms(typed ?: "");
    g_autoptr(GString) match = g_string_new(NULL);
    for (char **term = terms; *term; term++) {
        json_auto_t *texts = alternatives(store, *term, error);
        if (!texts)
            return false;
        if (is_short(*term))
            search->short_text = json_format(texts);
        else
            append_any_of(match, texts);
    }
    search->match = match->len ? g_strdup(match->str) : NULL;
    return true;
}

/* FTS5 says only through the count of changes whether it found any work. */
static bool merge_some(Store *store, const char *merge, int pages, bool *more, GError **error)
{
    int64_t before = 0, after = 0;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    bool merged = transaction && store_int(store, &before, error, "SELECT total_changes() AS value") &&
                  store_query_none(store, merge, SQL_VALUES(sql_int(pages)), error) &&
                  store_int(store, &after, error, "SELECT total_changes() AS value");
    *more = after - before > 1;
    return merged && store_commit(transaction, error);
}

static bool rewrite(Store *store, const char *index, const char *merge, Wait wait, GError **error)
{
    int64_t removals = 0;
    if (!store_int(store, &removals, error, "SELECT count AS value FROM search_removals WHERE name = ?",
                   sql_text(index)))
        return false;
    if (removals == 0)
        return true;
    bool more = true;
    /* A negative number begins a merge of everything, and positive ones carry it on. */
    for (int pages = -MERGE_PAGES; more; pages = MERGE_PAGES)
        if (!merge_some(store, merge, pages, &more, error) || (more && !wait_sleep(DELETE_PAUSE_S, wait, error)))
            return false;
    return store_exec(store, error, "UPDATE search_removals SET count = 0 WHERE name = ? AND count = ?",
                      sql_text(index), sql_int(removals));
}

bool search_erase_deleted(Store *store, Wait wait, GError **error)
{
#define REWRITE(index) rewrite(store, index, "INSERT INTO " index " (" index ", rank) VALUES ('merge', ?)", wait, error)
    DEFER_FLUSH();
    return REWRITE("thread_search") && REWRITE("history_search");
#undef REWRITE
}
