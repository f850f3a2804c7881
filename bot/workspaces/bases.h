/* Bases at the hosts, and which one a new disk may be copied from. bot/repos/spares decides which should exist. */
#pragma once
#include "bot/store/bases.h"
#include "bot/workspaces/workspaces.h"

/* What the rules of one moment and one host's installation ask of its bases. One thread at a time may use it. */
typedef struct BaseRules BaseRules;
BaseRules *base_rules_new(Config *config, Store *store, const json_t *installation);
void base_rules_free(BaseRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BaseRules, base_rules_free)

/* A digest of what shapes the repository's set-up; any change in it ends the base. NULL if it is not granted. */
char *base_key(const BaseRules *rules, const char *agent, const char *repo);

/* The grants and network hosts that a set-up can reach, as the keys of an object. Losing one ends the base, and
 * gaining one does not. Borrowed. */
json_t *base_access(BaseRules *rules, const char *agent);

/* Sets `*is_valid` if the row names a base that may still be handed out. */
G_GNUC_WARN_UNUSED_RESULT
bool base_check(BaseRules *rules, Store *store, const BaseRow *row, bool *is_valid, GError **error);

/* The host's valid base of this repository and mirror, unless it holds a repository outside the scope of the
 * workspace's thread. NULL, also after a failure, means starting from nothing. */
char *base_find(Workspaces *workspaces, const char *host, const WorkspaceRef *workspace, const char *repo,
                const char *mirror, const json_t *installation);

typedef struct {
    const char *name;
    bool is_open;     /* whether it should have bases */
    unsigned changes; /* as host_changes */
} BaseHost;

/* An array of BaseHost: those that are there. */
GArray *bases_hosts(Workspaces *workspaces);

/* What a host has. */
typedef struct {
    json_t *installation; /* NULL if nothing is installed */
    int64_t free_disk_mb;
    GTree *spares; /* from each base's name to its number of spares, as a pointer */
} BaseSurvey;

BaseSurvey *bases_survey(Workspaces *workspaces, const char *host, Wait wait, GError **error);
void base_survey_free(BaseSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BaseSurvey, base_survey_free)

/* The number of spares of a base, or -1 if the host lacks it or `name` is NULL. */
int64_t base_survey_spares(const BaseSurvey *survey, const char *name);

/* Ends the builder's workspace and keeps its disk as a base. */
bool base_seal(Workspaces *workspaces, const WorkspaceRef *builder, const char *name, int64_t *size_mb, Wait wait,
               GError **error);

/* Copies or deletes spares until the base has so many. */
bool base_stock(Workspaces *workspaces, const char *host, const char *name, int64_t spares, Wait wait, GError **error);
bool base_drop(Workspaces *workspaces, const char *host, const char *name, Wait wait, GError **error);

/* Whether a turn is using a workspace on the host now. */
bool workspaces_are_busy(Workspaces *workspaces, const char *host);
