/* Which files are worth giving to the reader of PDFs and workbooks, by how they begin. */
#pragma once
#include <glib.h>

/* The last two are containers, which may hold a workbook. */
typedef enum { DOCUMENT_NONE, DOCUMENT_PDF, DOCUMENT_ZIP, DOCUMENT_COMPOUND } DocumentKind;

DocumentKind document_kind(GBytes *head);
