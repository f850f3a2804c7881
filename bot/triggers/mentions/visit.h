/* One look at an issue or a pull request, and what the files of this folder do with it. */
#pragma once
#include "bot/repos/source.h"
#include "bot/store/mentions.h"
#include "bot/triggers/triggers.h"
#include "git/forge/remarks.h"

#define MENTION_SURFACE "forge"
/* Begins each comment that answers a mention. The remark's key and a space follow. */
#define ANSWER_MARK "<!-- thimble:answer "

typedef struct {
    Triggers *triggers;
    Source *source; /* borrowed */
    ForgeItem item;
    MentionPlace place;
    GPtrArray *remarks; /* empty if the issue is gone */
    char *login;        /* Thimble's own */
    json_t *writers;    /* by login: whether they may write, once the forge has said */
    Wait wait;
} Visit;

/* Makes sure that the repository is the granted one, and reads what stands there. */
Visit *visit_begin(Triggers *triggers, Source *source, bool is_pull, int64_t number, Wait wait, GError **error);
void visit_free(Visit *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Visit, visit_free)

/* As a Mention has them. */
char *remark_key(const ForgeRemark *remark);
char *remark_digest(const ForgeRemark *remark);

/* NULL if it is gone. */
const ForgeRemark *visit_find(const Visit *visit, const char *key);
bool visit_is_own(const Visit *visit, const ForgeRemark *remark);
/* Whether Thimble has written a comment there that begins so. Anyone else could copy a mark. */
bool visit_has_mark(const Visit *visit, const char *mark);
G_GNUC_WARN_UNUSED_RESULT bool visit_may_write(Visit *visit, const char *login, bool *may, GError **error);

/* "acme/shop#12" */
char *visit_name(const Visit *visit);

/* The agent's first channel, or NULL. */
const char *mention_channel(const AgentRules *agent);

/* On the forge's clock. */
typedef struct {
    int64_t began_s; /* of the watch */
    int64_t fresh_s; /* what was written earlier has been read before */
} MentionTimes;

/* take.c: acts on the mentions that are new there. Sets `*later` if one must wait for its thread. */
G_GNUC_WARN_UNUSED_RESULT bool mentions_take(Visit *visit, MentionTimes times, bool *later, GError **error);

/* take.c: adds it to the history, and with `tell` owes the forge a comment with the refusal, which may otherwise be
 * NULL. Call it in a transaction. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_record(Triggers *triggers, const Mention *mention, int64_t thread, const GError *refusal, bool tell,
                    GError **error);

/* revoke.c: ends the work of a taken mention that has changed or is gone, and with `check_rights` of one whose author
 * may no longer write. */
G_GNUC_WARN_UNUSED_RESULT bool mention_recheck(Visit *visit, const Mention *mention, bool check_rights, GError **error);

/* placing.c: sets the agent, surface and address of the thread that a mention is to join or begin. It leaves them NULL
 * if that must wait. `earlier` are the Mentions of that place. */
typedef struct {
    char *agent, *surface, *address;
} Placing;
void placing_clear(Placing *placing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Placing, placing_clear)
G_GNUC_WARN_UNUSED_RESULT bool placing_choose(Visit *visit, const GPtrArray *earlier, Placing *placing, GError **error);

/* submit.c: gives it to its thread. Doing so twice does no harm. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_submit(Visit *visit, const Mention *mention, const ForgeRemark *remark, const char *request,
                    const GPtrArray *earlier, GError **error);

/* answers.c: writes the oldest comment that the mention is owed, and sets `*found` if there is one. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_answer(Triggers *triggers, int64_t mention, bool *found, Wait wait, GError **error);
