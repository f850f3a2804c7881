/* The tables `dirty_disks`, `saved_work` and `offered_work`: what is known of each workspace's unpushed work. */
#pragma once
#include "bot/store/workspaces.h"

/* A disk is dirty if it has been used since it was last seen to hold nothing unpushed. */
G_GNUC_WARN_UNUSED_RESULT
bool dirty_disk_find(Store *store, int64_t workspace, bool *is_dirty, GError **error);
bool dirty_disk_add(Store *store, int64_t workspace, GError **error);
bool dirty_disk_remove(Store *store, int64_t workspace, GError **error);
/* Marks every disk that has not been deleted. */
bool dirty_disks_add_all(Store *store, GError **error);

/* Marks: for each checkout, a line that changes when the thread pushes from it or takes another branch in it. */
GStrv saved_marks_now(Store *store, const WorkspaceRef *workspace, GError **error);
/* The marks as they were when the work was last saved; empty if it never was. */
GStrv saved_marks_get(Store *store, int64_t workspace, GError **error);
/* Stores them. Unless `replace` is set, earlier ones stay. */
bool saved_marks_put(Store *store, int64_t workspace, GStrv marks, bool replace, GError **error);

/* An archive of work that must not replace the workspace's present work. */
typedef struct {
    char *id;
    char *host; /* where it was left; NULL for saved work that a push has overtaken */
} Offer;

/* An array of Offer. */
GPtrArray *offers_list(Store *store, int64_t workspace, GError **error);
bool offer_add(Store *store, int64_t workspace, const char *id, const char *host, GError **error);
bool offer_delete(Store *store, int64_t workspace, const char *id, GError **error);
