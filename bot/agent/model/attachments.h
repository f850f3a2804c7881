/* What the model is told of an attached file that is not a picture. */
#pragma once
#include <glib.h>

typedef struct {
    const char *encoding; /* "UTF-8", "UTF-16", "Windows-1252" or "binary", perhaps with a remark */
    char *first_lines;    /* as UTF-8, with secrets masked; NULL if binary. The caller frees it. */
} AttachmentPreview;

AttachmentPreview attachment_preview(GBytes *content);
