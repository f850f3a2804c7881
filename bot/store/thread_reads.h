/* The table `thread_reads`: the repositories whose content a thread has been given. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *mirror, *repo;
} ThreadRead;

/* Writes only if that is news. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_read_add(Store *store, int64_t thread, const char *mirror, const char *repo, GError **error);

/* The same for an MCP server's answer, in the table `mcp_readers`. */
G_GNUC_WARN_UNUSED_RESULT bool thread_reads_add_mcp(Store *store, int64_t thread, GError **error);

/* Whether the model may still have a repository's content or such an answer before its eyes. */
G_GNUC_WARN_UNUSED_RESULT bool thread_reads_in_conversation(Store *store, int64_t thread, bool *found, GError **error);

/* An array of ThreadRead. */
GPtrArray *thread_reads_list(Store *store, int64_t thread, GError **error);

/* For when the model starts afresh. Also drops the notes that it has not seen yet. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_reads_leave_conversation(Store *store, int64_t thread, GError **error);

/* The table `base_reads` has the same for a base, whose copies hold whatever its builds have fetched. */
G_GNUC_WARN_UNUSED_RESULT
bool base_read_add(Store *store, int64_t builder, const char *mirror, const char *repo, GError **error);

/* An array of ThreadRead: the other repositories that the agent's bases of `repo` may hold, on any host. */
GPtrArray *base_reads_list(Store *store, const char *agent, const char *repo, GError **error);
