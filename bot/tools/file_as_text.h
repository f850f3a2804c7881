/* What read_file shows for a file whose bytes are not its text: a PDF, a workbook, or text in UTF-16. The service
 * parses no document itself: thimble-document does. */
#pragma once
#include "bot/workspaces/file_reader.h"

bool file_needs_converting(GBytes *head);

/* A reader of the text. `*summary` (g_free it) is set to sentences that go on from "NAME is ". */
FileReader *file_as_text(FileReader *file, Store *store, char **summary, Wait wait, GError **error);

/* The same for the file `body`, which a web server sent from `url`, whatever its type. */
FileReader *web_page_as_text(int body, const char *url, const char *content_type, Store *store, char **summary,
                             Wait wait, GError **error);
