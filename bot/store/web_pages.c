#include "bot/store/web_pages.h"

#include "bot/store/sql.h"

enum { KEPT_IN_A_THREAD = 8 };

ROW_TYPE(page_row, WebPageRow, COLUMN(WebPageRow, summary), COLUMN(WebPageRow, text),
         COLUMN(WebPageRow, rules_version));

bool web_page_find(Store *store, int64_t thread, const char *url, WebPageRow **page, GError **error)
{
    return store_one(store, &page_row, page, error, "SELECT * FROM web_pages WHERE thread = ? AND url = ?",
                     sql_int(thread), sql_text(url));
}

bool web_page_replace(Store *store, int64_t thread, const char *url, const WebPageRow *page, GError **error)
{
    if (!page)
        return store_exec(store, error, "DELETE FROM web_pages WHERE thread = ? AND url = ?", sql_int(thread),
                          sql_text(url));
    return store_exec(store, error,
                      "REPLACE INTO web_pages (thread, url, summary, text, rules_version) VALUES (?, ?, ?, ?, ?)",
                      sql_int(thread), sql_text(url), sql_text(page->summary), sql_text(page->text),
                      sql_int(page->rules_version)) &&
           store_exec(store, error,
                      "DELETE FROM web_pages WHERE id IN (SELECT id FROM web_pages WHERE thread = ? ORDER BY id DESC "
                      "LIMIT -1 OFFSET ?)",
                      sql_int(thread), sql_int(KEPT_IN_A_THREAD));
}
