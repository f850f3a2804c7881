/* Receipts: after a push, Thimble itself runs the repository's check on that commit, in a clean workspace. A branch
 * is named as in the `branches` table, by its mirror and its short name. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/repos/repos.h"
#include "bot/store/receipts.h"

typedef struct Receipts Receipts;

/* Nothing runs until receipts_start, which also takes up what a restart cut off. */
Receipts *receipts_new(Store *store, Config *config, Conversations *conversations, Workspaces *workspaces,
                       Repos *repos);
bool receipts_start(Receipts *receipts, GError **error);
/* For a command with no service running: checks the receipts that its turns wait for, and takes up no others. */
G_GNUC_WARN_UNUSED_RESULT bool receipts_allow(Receipts *receipts, GError **error);
/* Ends the work on receipts. The other functions still work until receipts_close. */
void receipts_stop(Receipts *receipts);
void receipts_close(Receipts *receipts);

/* Gives the branch's latest finished receipt as Markdown, marked if it is stale, or NULL if it has none. It names who
 * asked, links the thread and gives the cost. From the store alone, and the same text until the receipt changes. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_markdown(Receipts *receipts, const char *mirror, const char *branch, char **markdown, GError **error);

/* Says what the remote had at the branch's tip when it was asked, at `asked_ms`. Any other commit than the receipt's
 * makes that stale, unless it was pushed after `asked_ms`. Thimble's own pushes need no such call. */
bool receipts_note_tip(Receipts *receipts, const char *mirror, const char *branch, const char *commit, int64_t asked_ms,
                       GError **error);

/* The finished receipt of a pull request's head, for the thread of `wanted`, which is as for receipt_add. It waits for
 * the check, unless the thread has that receipt already. */
Receipt *receipts_check_for_review(Receipts *receipts, Context *context, const Receipt *wanted, GError **error);

/* Whether the turn has pushed a commit whose receipt is unfinished. */
bool receipts_are_awaited(Receipts *receipts, const Turn *turn);

/* Starts the receipts of the turn's pushes and waits for them, until the thread's next message or for receipt_wait_s.
 * Fails only if the turn is stopped or suspended, or the store fails. */
bool receipts_await(Receipts *receipts, Turn *turn, GError **error);

/* Sets `*advice` for the model if a receipt of this turn has newly failed and a round is left. The output comes with
 * the turn's next input. Otherwise the turn is taken to end, and a receipt that fails later resumes the work with a
 * message. Call it inside the transaction that stores the advice. */
bool receipts_send_back(Receipts *receipts, Turn *turn, const char **advice, GError **error);

/* Sets, during start-up, whom to tell of such a message. */
void receipts_watch_resumes(Receipts *receipts, void (*resume)(void *data, int64_t thread), void *data);

/* Whether the turn has pushed a commit that gets a receipt, finished or not. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_of_turn_exist(Receipts *receipts, const Turn *turn, bool *exist, GError **error);

/* Thimble's own line for under the model's answer: what the turn pushed and opened, and what is being checked. Sets
 * `*record` to NULL if neither the turn nor the answer has to do with that. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_write_turn_record(Receipts *receipts, const Turn *turn, const char *answer, char **record,
                                GError **error);

/* Drops the thread's unfinished receipts for good, but for those of a running turn that was not stopped. Call it in the
 * transaction that records the stop. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_stop_thread(Receipts *receipts, int64_t thread, int64_t *count, GError **error);

/* Adds a new receipt for the commit at which that one's branch now is. It starts when the thread is idle. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_run_again(Receipts *receipts, const Receipt *done, GError **error);

/* The same for the thread's latest receipt in each repository. Says which in `out`. */
G_GNUC_WARN_UNUSED_RESULT
bool receipts_repeat(Receipts *receipts, const Context *context, GString *out, GError **error);

/* Starts what has become due, such as the receipts of a turn that has ended without waiting for them. */
void receipts_wake(Receipts *receipts);
