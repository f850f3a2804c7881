/* The text of a document, as it is being written. Only thimble-document links this folder: the bytes are anyone's. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GString *text;
    size_t lines;
    GString *summary; /* sentences about the whole, which stand above every part that is shown */
    int64_t deadline_us;
    size_t max_bytes; /* of the text */
    bool is_from_web; /* so it is in no file that a command could open */
} Extract;

Extract extract_begin(void);
void extract_clear(Extract *extract);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extract, extract_clear)

/* Adds a newline. The text may hold more. */
void extract_add_line(Extract *extract, const char *text);

/* Whether the reader must stop, for the text's size or for time. */
bool extract_is_full(const Extract *extract);

/* Says in the summary that the text ends early, at `place`. */
void extract_note_cut(Extract *extract, const char *place);

/* A list for the summary, which names only its first few items. */
typedef struct {
    GString *named;
    size_t count;
} ShortList;

void short_list_add(ShortList *list, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends "HEADING: a, b and 3 more." to the summary, unless the list is empty. It frees the list. */
void short_list_finish(ShortList *list, const char *heading, Extract *extract);

/* A PDF or a workbook, known by its content. It fails for one that is encrypted or damaged, or of another kind.
 * `path` names the same content, for the one library that reads only files. */
G_GNUC_WARN_UNUSED_RESULT bool extract_pdf(GBytes *content, Extract *extract, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool extract_workbook(GBytes *content, const char *path, Extract *extract, GError **error);

/* What a server sent from `url`, unless it is one of those. It fails for what is not text. `html` is UTF-8. */
G_GNUC_WARN_UNUSED_RESULT
bool extract_web_text(GBytes *content, const char *url, const char *content_type, Extract *extract, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool extract_html(const GString *html, const char *url, Extract *extract, GError **error);

#define ASK_FOR_UNLOCKED "Ask for a copy that is saved without a password."
#define ASK_FOR_WHOLE "Ask for the file again, or make it again if it is yours."
