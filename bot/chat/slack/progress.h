/* The one message in which a turn shows its plan, its step and its time. Only the newest state is ever sent. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/conversation/posts.h"

typedef struct ProgressBoard ProgressBoard;

ProgressBoard *progress_board_new(Store *store);
void progress_board_free(ProgressBoard *board);

/* Never blocks. */
void progress_note(ProgressBoard *board, const Progress *progress);

/* Brings the thread's progress messages up to date as far as the rate limits have room to spare. Returns the seconds
 * after which to call it again, or WORK_DONE. */
double progress_show(ProgressBoard *board, SlackApi *api, const Thread *thread);
