/* Receipts: after a push, Thimble itself runs the repository's check on that commit, in a clean workspace. A branch
 * is named as in the `branches` table, by its mirror and its short name. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/repos/repos.h"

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

/* Whether the turn has pushed a commit whose receipt is unfinished. */
bool receipts_are_awaited(Receipts *receipts, const Turn *turn);

typedef enum { RECEIPTS_WAIT, RECEIPTS_WAIT_UNTIL_NEXT_MESSAGE } ReceiptPatience;

/* Starts the receipts of the turn's pushes and waits for them, for at most receipt_wait_s. Fails only if the turn is
 * stopped or suspended, or the store fails. */
bool receipts_await(Receipts *receipts, Turn *turn, ReceiptPatience patience, GError **error);

/* Sets `*advice` for the model if a receipt of this turn has newly failed and a round is left. The output comes with
 * the turn's next input. Call it inside the transaction that stores the advice. */
bool receipts_send_back(Receipts *receipts, Turn *turn, const char **advice, GError **error);

/* The model's answer, then a line for each of the turn's receipts that has failed or is unfinished. */
char *receipts_qualify(Receipts *receipts, const Turn *turn, const char *answer);

/* Starts what has become due, such as the receipts of a turn that has ended without waiting for them. */
void receipts_wake(Receipts *receipts);
