/* What thimble-document promises the service.
 *
 * It reads a PDF or a workbook from DOCUMENT_INPUT_FD, and writes its text to DOCUMENT_OUTPUT_FD. It then sends one
 * frame on descriptor 0: {"summary"} or {"error"}. If it sends none, it ran out of time or memory, or crashed. */
#pragma once

enum {
    DOCUMENT_INPUT_FD = 3,
    DOCUMENT_OUTPUT_FD = 4,

    /* At either of these it stops, and the summary says where. */
    DOCUMENT_MAX_TEXT = 16 << 20,
    DOCUMENT_READING_S = 15,

    /* At either of these it is ended. */
    DOCUMENT_MAX_MEMORY = 1 << 30,
    DOCUMENT_DEADLINE_S = 25,
};
