/* Rewriting what a thread keeps of a message that has been edited or deleted. Like purge.h, it writes to the tables of
 * others. Call those that write in one transaction. */
#pragma once
#include "bot/store/messages.h"
#include "bot/store/transcript.h"

/* Stands where words were. */
#define REVISION_GAP "[left out, since the message that it came from was edited or deleted]"

/* How many revisions the thread has had, which tells a running turn that its transcript has changed. */
G_GNUC_WARN_UNUSED_RESULT bool revisions_count(Store *store, int64_t thread, int64_t *count, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool revisions_add_one(Store *store, int64_t thread, GError **error);

/* Arrays of TranscriptRow, from every conversation of the thread, without steps' results: those that hold messages, and
 * the replies that hold reasoning. */
GPtrArray *revisions_message_rows(Store *store, int64_t thread, GError **error);
GPtrArray *revisions_reasoning_rows(Store *store, int64_t thread, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool revisions_set_row(Store *store, int64_t id, const json_t *item, GError **error);

/* Takes back each summary since that row, which makes the rows that it stood for count again. */
G_GNUC_WARN_UNUSED_RESULT bool revisions_undo_summaries(Store *store, int64_t thread, int64_t row, GError **error);

/* Puts REVISION_GAP wherever the model, a tool or Thimble has repeated the text word for word. */
G_GNUC_WARN_UNUSED_RESULT bool revisions_erase_copies(Store *store, int64_t thread, const char *text, GError **error);

/* Erases a direct command's arguments, its output and its entries in the history, once its turn has ended. */
G_GNUC_WARN_UNUSED_RESULT bool revisions_erase_command(Store *store, int64_t turn, GError **error);

/* Erases the results of the calls that named the attachment, and notes that its stored file and its copy in the
 * workspace must go. */
G_GNUC_WARN_UNUSED_RESULT bool revisions_remove_file(Store *store, int64_t thread, const json_t *file, GError **error);

/* The names of the attachments whose copies have yet to go. */
GStrv removed_attachments(Store *store, int64_t thread, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool removed_attachments_forget(Store *store, int64_t thread, const char *name, GError **error);
