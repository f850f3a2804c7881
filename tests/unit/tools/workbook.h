/* Workbooks with one sheet, "S", made from the XML of its rows. */
#pragma once
#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/error.h"
#include "bot/tools/document/extract.h"

#define RELATIONS(rows) \
    "<Relationships xmlns='http://schemas.openxmlformats.org/package/2006/relationships'>" rows "</Relationships>"
#define RELATION(type, target) "<Relationship Id='" type "' Type='x/" type "' Target='" target "'/>"

static inline la_ssize_t append_piece(struct archive *zip G_GNUC_UNUSED, void *bytes, const void *piece, size_t size)
{
    g_byte_array_append(bytes, piece, (guint)size);
    return (la_ssize_t)size;
}

/* Names and contents take turns, until NULL. */
static inline GBytes *make_zip(const char *const *parts)
{
    GByteArray *bytes = g_byte_array_new();
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_set_bytes_per_block(zip, 0);
    archive_write_open(zip, bytes, NULL, append_piece, NULL);
    for (; *parts; parts += 2) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, parts[0]);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)strlen(parts[1]));
        archive_write_header(zip, entry);
        archive_write_data(zip, parts[1], strlen(parts[1]));
        archive_entry_free(entry);
    }
    archive_write_free(zip);
    return g_byte_array_free_to_bytes(bytes);
}

static inline GBytes *make_xlsx(const char *rows)
{
    g_autofree char *sheet = g_strconcat("<worksheet>", rows, "</worksheet>", NULL);
    /* clang-format off */
    return make_zip((const char *[]){
        "_rels/.rels", RELATIONS(RELATION("officeDocument", "xl/workbook.xml")),
        "xl/_rels/workbook.xml.rels",
            RELATIONS(RELATION("worksheet", "s.xml") RELATION("sharedStrings", "t.xml") RELATION("styles", "f.xml")),
        "xl/workbook.xml", "<workbook><sheet name='S' id='worksheet'/></workbook>",
        "xl/s.xml", sheet,
        "xl/t.xml", "<sst><si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si></sst>",
        "xl/f.xml", "<styleSheet><numFmt numFmtId='164' formatCode='[$-409]d/m/yy h:mm'/>"
                    "<numFmt numFmtId='165' formatCode='[Red]0 \"days\"\\s'/><numFmt numFmtId='166' formatCode='[h]:mm'/>"
                    "<cellXfs><xf/><xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='165'/><xf numFmtId='166'/>"
                    "</cellXfs></styleSheet>",
        NULL});
    /* clang-format on */
}

static inline GBytes *make_ods(const char *rows)
{
    g_autofree char *content = g_strconcat("<table name='S'>", rows, "</table>", NULL);
    return make_zip(
        (const char *[]){"mimetype", "application/vnd.oasis.opendocument.spreadsheet", "content.xml", content, NULL});
}

/* Paging relies on the count of lines. */
static inline void assert_read_or_refused(GBytes *book)
{
    g_auto(Extract) extract = extract_begin();
    g_autoptr(GError) error = NULL;
    g_assert_true(extract_workbook(book, NULL, &extract, &error) != error_is(error, ERROR_INVALID));
    size_t lines = 0;
    for (const char *c = extract.text->str; *c; c++)
        lines += *c == '\n';
    g_assert_cmpuint(lines, ==, extract.lines);
    g_assert_true(g_utf8_validate(extract.text->str, -1, NULL));
}
