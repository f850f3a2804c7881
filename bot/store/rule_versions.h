/* The table `rules`: every version of the rules document. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t version;
    json_t *document;
} StoredRules;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredRules, row_free)

/* These two set `*rules` to NULL if there is no such version. */
G_GNUC_WARN_UNUSED_RESULT bool rule_versions_latest(Store *store, StoredRules **rules, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool rule_versions_get(Store *store, int64_t version, StoredRules **rules, GError **error);

/* Masks secrets in the summary. */
G_GNUC_WARN_UNUSED_RESULT
bool rule_versions_add(Store *store, int64_t version, const json_t *document, const char *actor, const char *summary,
                       GError **error);

/* For an upgrade only: a version's meaning never changes. */
G_GNUC_WARN_UNUSED_RESULT bool rule_versions_rewrite(Store *store, int64_t version, const json_t *document,
                                                     GError **error);

typedef struct {
    int64_t version;
    char *actor, *summary;
    int64_t created_ms;
} RulesChange;

/* Of RulesChange: the versions below `before`, newest first. */
GPtrArray *rule_versions_list(Store *store, int64_t before, int64_t limit, GError **error);
