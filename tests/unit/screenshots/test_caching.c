#include <glib.h>

#include "screenshots/caching.h"

#define HASH "\"W/\\\"1f-Zm9vYmFyZm9vYmFyZm9vYmFy+/0\\\"\""

static void test_responses(void)
{
    static const struct {
        const char *url, *headers;
        int status;
        bool may_go_stale;
    } rows[] = {
        {"http://a/", "{}", 200, false},
        {"http://a/", "{}", 302, false},
        {"http://a/", "{}", 301, true},
        {"http://a/", "{\"Last-Modified\": \"d\"}", 200, true},
        {"http://a/", "{\"expires\": \"d\"}", 200, true},
        {"http://a/", "{\"Cache-Control\": \"no-cache\", \"Etag\": " HASH ", \"Last-Modified\": \"d\"}", 200, false},
        {"http://a/", "{\"Cache-Control\": \"no-cache\", \"Last-Modified\": \"d\"}", 200, true},
        {"http://a/", "{\"cache-control\": \"public, max-age=0\", \"etag\": " HASH "}", 200, false},
        {"http://a/", "{\"cache-control\": \"max-age=0, stale-while-revalidate=9\", \"etag\": " HASH "}", 200, true},
        {"http://a/", "{\"cache-control\": \"max-age=60\", \"etag\": " HASH "}", 200, true},
        {"http://a/", "{\"cache-control\": \"no-store\", \"last-modified\": \"d\"}", 200, false},
        {"http://a/", "{\"cache-control\": \"no-cache\", \"etag\": \"4-1577836800000\"}", 200, true},
        {"http://a/", "{\"cache-control\": \"no-cache\", \"etag\": \"W/\\\"4-1577836800000\\\"\"}", 200, false},
        {"http://a/", "{\"etag\": \"5e0be100-4\"}", 200, true},
        {"http://localhost:1/node_modules/a.js?v=0a1b2c3d", "{\"cache-control\": \"immutable\"}", 200, false},
        {"http://localhost:1/app.js?v=20270102", "{\"cache-control\": \"immutable\"}", 200, true},
        {"http://a/app.js?v=2", "{\"cache-control\": \"max-age=9,immutable\"}", 200, true},
        {"data:image/png,", "{\"cache-control\": \"max-age=9\"}", 200, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *response = json_pack("{ss si so}", "url", rows[i].url, "status", rows[i].status, "headers",
                                          json_loads(rows[i].headers, 0, NULL));
        if (!response || response_may_go_stale(response) != rows[i].may_go_stale)
            g_test_fail_printf("row %zu", i);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/caching/responses", test_responses);
    return g_test_run();
}
