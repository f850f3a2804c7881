/* What thimble-document promises the service.
 *
 * It receives one frame on descriptor 0: {} for a PDF or a workbook, or {"url", "content_type"} for whatever a web
 * server sent. It reads that from DOCUMENT_INPUT_FD, writes its text to DOCUMENT_OUTPUT_FD, and answers with one frame:
 * {"summary"} or {"error"}. If it sends none, it ran out of time or memory, or crashed. */
#pragma once

enum {
    DOCUMENT_INPUT_FD = 3,
    DOCUMENT_OUTPUT_FD = 4,

    /* At either of these it stops, and the summary says where. */
    DOCUMENT_MAX_TEXT = 16 << 20,
    DOCUMENT_MAX_WEB_TEXT = 2 << 20, /* in the place of that */
    DOCUMENT_READING_S = 15,

    /* At either of these it is ended. */
    DOCUMENT_MAX_MEMORY = 1 << 30,
    DOCUMENT_DEADLINE_S = 25,
};
