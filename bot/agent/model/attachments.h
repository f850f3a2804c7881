/* What the model is told of an attached file that is not a picture. */
#pragma once
#include <glib.h>
#include <stdbool.h>

enum { ATTACHMENT_SAMPLE_BYTES = 32768 };

typedef struct {
    const char *encoding; /* "UTF-8", "UTF-16", "Windows-1252" or "binary", perhaps with a remark */
    char *first_lines;    /* as UTF-8, with secrets masked; NULL if binary. The caller frees it. */
} AttachmentPreview;

/* `head` is the sample. `size` and `is_utf8` are about the whole file, whose first accent may come late. */
AttachmentPreview attachment_preview(GBytes *head, size_t size, bool is_utf8);
