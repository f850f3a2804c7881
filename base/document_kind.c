#include "base/document_kind.h"

#include <stdbool.h>

#include "base/regex.h"

enum { SIGNATURE_BYTES = 64 };

static bool begins_with(GBytes *head, const GRegex *pattern)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(head, &size);
    return size > 0 && g_regex_match_full(pattern, data, (gssize)MIN(size, SIGNATURE_BYTES), 0, 0, NULL, NULL);
}

DocumentKind document_kind(GBytes *head)
{
    /* Web applications often print a byte order mark or a blank line before a PDF, and viewers allow it. */
    if (begins_with(head, REGEX("\\A(\\xEF\\xBB\\xBF|\\s)*%PDF-", G_REGEX_RAW)))
        return DOCUMENT_PDF;
    if (begins_with(head, REGEX("\\APK\\x03\\x04", G_REGEX_RAW)))
        return DOCUMENT_ZIP;
    return begins_with(head, REGEX("\\A\\xD0\\xCF\\x11\\xE0", G_REGEX_RAW)) ? DOCUMENT_COMPOUND : DOCUMENT_NONE;
}
