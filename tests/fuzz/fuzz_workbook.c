/* The rows of a sheet, in Excel's XML or in OpenDocument's. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/tools/workbook.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *rows = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GBytes) book = (strstr(rows, "table-row") ? make_ods : make_xlsx)(rows);
    assert_read_or_refused(book);
    return 0;
}
