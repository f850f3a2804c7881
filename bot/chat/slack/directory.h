/* Fills the table `names` from Slack, when an admin asks for names. What is stored serves while Slack is away. */
#pragma once
#include "bot/chat/chat.h"

typedef struct Directory Directory;

Directory *directory_new(const Chat *chat);
G_GNUC_WARN_UNUSED_RESULT bool directory_start(Directory *directory, GError **error);
/* Accepts NULL. */
void directory_free(Directory *directory);

/* Lists everyone, or the bot's channels, in the background, unless that was done lately. Waits a moment for a listing
 * that it began, and returns whether none is under way. */
bool directory_refresh(Directory *directory, bool people, Wait wait);

/* Asks Slack about one person or channel, by its id in the rules, and stores the answer. Fails with ERROR_NOT_FOUND
 * if Slack knows none, and otherwise as a call to Slack does. */
G_GNUC_WARN_UNUSED_RESULT bool directory_look_up(Directory *directory, const char *id, Wait wait, GError **error);
