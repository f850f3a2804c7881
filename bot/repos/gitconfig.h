/* The git configuration of a workspace: who commits, and which URLs lead to the service. */
#pragma once
#include "bot/repos/state.h"

/* What the workspace should have, where `present` is what it has. Calls no forge. If commits are signed, `*signing`
 * gets the text of GITCONFIG_SIGNING, which it includes. */
char *gitconfig_text(Repos *repos, const Context *context, const char *present, char **signing, GError **error);

/* Whether the text was written for this workspace. That of a new disk is empty, or its base's. */
bool gitconfig_is_for(const char *text, const WorkspaceRef *workspace);

/* The URL that a checkout has as its origin. */
char *gitconfig_origin(Repos *repos, const Grant *grant);

/* Who Thimble is in commits. */
#define GITCONFIG_SIGNING WORKSPACE_HOME "/.thimble-signing"

typedef struct {
    char *name, *email;
    bool is_provisional; /* a forge is connected, and has never said */
} CommitIdentity;

void commit_identity_clear(CommitIdentity *identity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommitIdentity, commit_identity_clear)

/* Asks the forge, at most once for each connection, and stores the answer. A forge that fails is no error. */
G_GNUC_WARN_UNUSED_RESULT bool gitconfig_learn_identity(Repos *repos, Wait wait, GError **error);

/* What was last learnt, or else a default. Calls no forge. */
G_GNUC_WARN_UNUSED_RESULT bool gitconfig_identity(Repos *repos, CommitIdentity *identity, GError **error);

/* The trailer that credits the person in a commit. */
char *gitconfig_credit(const Principal *person);
