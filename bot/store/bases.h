/* The tables `bases` and `base_access`: each repository that an agent should find ready on a host, whether or not its
 * base exists yet, and what the builds could reach. */
#pragma once
#include "bot/store/store.h"

/* Names a row. The strings are borrowed. */
typedef struct {
    const char *host, *agent, *repo;
} BaseId;

typedef struct {
    char *host, *agent, *repo;
    char *name; /* at the host; NULL while there is no base, which leaves the next six without meaning */
    char *key;  /* a digest of what shaped its set-up */
    char *mirror, *tip;
    int64_t access; /* as base_access_record gave it */
    int64_t size_mb;
    int64_t founded_ms; /* when it was last built from nothing, and not from the one before */
    int64_t checked_ms; /* when it was last compared with the remote */
    char *tried;        /* the conditions at that time, or NULL */
    json_t *problem;    /* why that failed, as error_to_json; or NULL */
    char *problem_tip;  /* the commit that is not worth trying again soon, or NULL */
    int64_t updated_ms;
} BaseRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BaseRow, row_free)

#define BASE_ID(row) ((BaseId){(row)->host, (row)->agent, (row)->repo})

/* An array of BaseRow, by repository and agent. */
GPtrArray *base_rows(Store *store, const char *host, GError **error);
/* Sets `*row`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool base_row_find(Store *store, BaseId id, BaseRow **row, GError **error);

bool base_row_add(Store *store, BaseId id, GError **error);
bool base_row_delete(Store *store, BaseId id, GError **error);
bool base_rows_delete(Store *store, const char *host, GError **error);

/* Stores `name` and the six members after it. */
bool base_row_set_built(Store *store, const BaseRow *row, GError **error);
bool base_row_set_checked(Store *store, BaseId id, const char *tried, GError **error);
/* `problem` and `tip` may be NULL. */
bool base_row_set_problem(Store *store, BaseId id, const json_t *problem, const char *tip, GError **error);

/* Makes the rows name no base, and be due for a build. A NULL member of `which` matches all. `count` is optional. */
bool base_rows_reset(Store *store, BaseId which, int64_t *count, GError **error);

/* In these, the keys of the object `entries` are all that a build can reach now. */

/* Sets `*lost` to the lowest `access` of a base that could reach something else, or to INT64_MAX. */
G_GNUC_WARN_UNUSED_RESULT
bool base_access_lost(Store *store, const char *host, const char *agent, const json_t *entries, int64_t *lost,
                      GError **error);
/* Resets the rows of those bases, and sets `*access` to the number for a base that could reach these entries. */
G_GNUC_WARN_UNUSED_RESULT
bool base_access_record(Store *store, const char *host, const char *agent, const json_t *entries, int64_t *access,
                        GError **error);
