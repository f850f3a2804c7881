#include "bot/tools/document/package.h"

#include <string.h>

#include "base/document_kind.h"
#include "bot/tools/document/xml.h"

#define ODS_TYPE "application/vnd.oasis.opendocument.spreadsheet"

typedef struct {
    const char *type;
    const GsfOpenPkgRel *found;
} Relation;

static void match_relation(GsfInput *part G_GNUC_UNUSED, const GsfOpenPkgRel *candidate, void *data)
{
    Relation *relation = data;
    if (g_str_has_suffix(gsf_open_pkg_rel_get_type(candidate), relation->type))
        relation->found = candidate;
}

GsfInput *package_open_related(GsfInput *part, const char *type)
{
    Relation relation = {.type = type};
    gsf_open_pkg_foreach_rel(part, match_relation, &relation);
    return relation.found ? gsf_open_pkg_open_rel(part, relation.found, NULL) : NULL;
}

bool fail_damaged(GError **error, const char *what)
{
    return fail(error, ERROR_INVALID, "it is a damaged workbook: %.200s cannot be read" NEXT_STEP ASK_FOR_WHOLE, what);
}

bool fail_encrypted(GError **error)
{
    return fail(error, ERROR_INVALID, "it is encrypted, and needs a password" NEXT_STEP ASK_FOR_UNLOCKED);
}

static bool fail_other(GError **error, const char *what)
{
    return fail(error, ERROR_INVALID,
                "it is binary: %s, and no .xlsx, .ods or .xls workbook" NEXT_STEP
                "Use bash or python, with a program that knows the format.",
                what);
}

static bool has_part(GsfInput *package, const char *name)
{
    g_autoptr(GsfInput) part = gsf_infile_child_by_name(GSF_INFILE(package), name);
    return part != NULL;
}

static bool note_found(void *found, xmlNode *element G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return false;
}

static bool read_open_document(GsfInput *package, Grid *grid, GError **error)
{
    g_autoptr(GsfInput) manifest = gsf_infile_child_by_vname(GSF_INFILE(package), "META-INF", "manifest.xml", NULL);
    g_autoptr(GsfInput) content = gsf_infile_child_by_name(GSF_INFILE(package), "content.xml");
    bool is_encrypted = false;
    xml_walk(manifest, (XmlVisitor[]){{"encryption-data", .visit = note_found}, {0}}, &is_encrypted);
    return is_encrypted ? fail_encrypted(error) : ods_read(content, grid, error);
}

static bool read_zip(GsfInput *package, Grid *grid, GError **error)
{
    g_autoptr(GsfInput) type = gsf_infile_child_by_name(GSF_INFILE(package), "mimetype");
    const guint8 *start = type ? gsf_input_read(type, strlen(ODS_TYPE), NULL) : NULL;
    if (start && memcmp(start, ODS_TYPE, strlen(ODS_TYPE)) == 0)
        return read_open_document(package, grid, error);
    g_autoptr(GsfInput) book = package_open_related(package, "/officeDocument");
    if (!has_part(package, "xl") && !(book && g_str_has_prefix(gsf_input_name(book), "workbook")))
        return fail_other(error, "a zip archive");
    if (book && g_str_has_suffix(gsf_input_name(book), ".bin"))
        return fail(error, ERROR_INVALID,
                    "it is a workbook in Excel's binary format (.xlsb)" NEXT_STEP "Ask for it as .xlsx.");
    return book ? xlsx_read(book, grid, error) : fail_damaged(error, "its list of sheets");
}

/* Office's older container, which also wraps any newer file that has a password. */
static bool read_compound(GsfInput *package, const char *path, Grid *grid, GError **error)
{
    if (has_part(package, "EncryptedPackage"))
        return fail_encrypted(error);
    if (has_part(package, "Workbook") || has_part(package, "Book") || has_part(package, "WORKBOOK") ||
        has_part(package, "BOOK"))
        return xls_read(path, grid, error);
    return fail_other(error, "a file of Microsoft Office");
}

bool extract_workbook(GBytes *content, const char *path, Extract *extract, GError **error)
{
    size_t size = 0;
    const guint8 *data = g_bytes_get_data(content, &size);
    bool is_zip = document_kind(content) == DOCUMENT_ZIP;
    g_autoptr(GsfInput) input = gsf_input_memory_new(data, (gsf_off_t)size, FALSE);
    g_autoptr(GsfInput) package = GSF_INPUT((is_zip ? gsf_infile_zip_new : gsf_infile_msole_new)(input, NULL));
    if (!package)
        return fail(error, ERROR_INVALID,
                    "it is binary, and begins as a workbook or an archive does, but is damaged or cut short" NEXT_STEP
                        ASK_FOR_WHOLE);
    g_string_assign(extract->summary, "a workbook. Its formats, charts and comments are not shown.");
    Grid grid = {.extract = extract, .line = g_string_new(NULL)};
    bool read = is_zip ? read_zip(package, &grid, error) : read_compound(package, path, &grid, error);
    grid_finish(&grid);
    return read;
}
