#include "screenshots/stubs.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "screenshots/address.h"

enum { MAX_STUBS = 50, MAX_FILE_BYTES = 8 << 20, MAX_PATTERN_BYTES = 2000 };

typedef struct {
    char *pattern, *base64;
    const char *type;
    int status;
} Stub;

struct Stubs {
    json_t *used;
    size_t count;
    Stub all[MAX_STUBS];
};

static const char *media_type(const char *file)
{
    static const char *const types[][2] = {
        {".json", "application/json"}, {".html", "text/html; charset=utf-8"},
        {".css", "text/css"},          {".js", "text/javascript"},
        {".mjs", "text/javascript"},   {".txt", "text/plain; charset=utf-8"},
        {".csv", "text/csv"},          {".xml", "application/xml"},
        {".svg", "image/svg+xml"},     {".png", "image/png"},
        {".jpg", "image/jpeg"},        {".jpeg", "image/jpeg"},
        {".gif", "image/gif"},         {".webp", "image/webp"},
        {".woff2", "font/woff2"},      {".wasm", "application/wasm"},
    };
    g_autofree char *name = g_ascii_strdown(file, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(name, types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

char *named_file_find(const char *name, const char *directory, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "there is no file %.300s" NEXT_STEP "Give its path from the top of the repository.", path));
    return g_steal_pointer(&path);
}

static bool load_stub(Stub *stub, json_t *given, const char *directory, GError **error)
{
    const char *pattern = NULL;
    const char *file = NULL;
    json_error_t problem;
    stub->status = 200;
    if (json_unpack_ex(given, &problem, JSON_STRICT, "{ss ss s?i}", "url", &pattern, "file", &file, "status",
                       &stub->status) < 0)
        return fail(error, ERROR_INVALID, "%s" NEXT_STEP "Give it a url, a file and perhaps a status.", problem.text);
    if (!*pattern || strlen(pattern) > MAX_PATTERN_BYTES)
        return fail(error, ERROR_INVALID, "its url must have from 1 to %d bytes", MAX_PATTERN_BYTES);
    if (stub->status < 200 || stub->status > 599)
        return fail(error, ERROR_INVALID, "its status must be from 200 to 599");
    g_autofree char *path = named_file_find(file, directory, error);
    g_autoptr(GBytes) content = path ? file_read(path, MAX_FILE_BYTES, error) : NULL;
    if (!content)
        return false;
    stub->pattern = g_strdup(pattern);
    stub->base64 = g_base64_encode(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    stub->type = media_type(file);
    return true;
}

Stubs *stubs_load(const json_t *list, const char *directory, GError **error)
{
    if (list && (!json_is_array(list) || json_array_size(list) > MAX_STUBS))
        return or_null(fail(error, ERROR_INVALID, "stubs must be a list of at most %d", MAX_STUBS));
    g_autoptr(Stubs) stubs = g_new0(Stubs, 1);
    stubs->used = json_array();
    for (; stubs->count < json_array_size(list); stubs->count++)
        if (!load_stub(&stubs->all[stubs->count], json_array_get(list, stubs->count), directory, error))
            return or_null(fail_prefix(error, "stub %zu", stubs->count + 1));
    return g_steal_pointer(&stubs);
}

void stubs_free(Stubs *stubs)
{
    if (!stubs)
        return;
    json_decref(stubs->used);
    for (size_t i = 0; i < stubs->count; i++) {
        g_free(stubs->all[i].pattern);
        g_free(stubs->all[i].base64);
    }
    g_free(stubs);
}

bool stubs_are_empty(const Stubs *stubs)
{
    return !stubs || stubs->count == 0;
}

/* A stub stands for a server that would let this page in, wherever that is. */
static json_t *headers_for(const Stub *stub, const json_t *asked)
{
    const char *const pairs[][2] = {
        {"Content-Type", stub->type},
        {"Access-Control-Allow-Origin", json_get_text(asked, "Origin", "*")},
        {"Access-Control-Allow-Credentials", "true"},
        {"Access-Control-Allow-Methods", json_get_text(asked, "Access-Control-Request-Method", "*")},
        {"Access-Control-Allow-Headers", json_get_text(asked, "Access-Control-Request-Headers", "*")},
    };
    json_t *headers = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        json_array_append_new(headers, json_pack("{ss ss}", "name", pairs[i][0], "value", pairs[i][1]));
    return headers;
}

static Stub *find_stub(Stubs *stubs, const char *url)
{
    for (size_t i = 0; stubs && i < stubs->count; i++)
        if (address_matches(url, stubs->all[i].pattern))
            return &stubs->all[i];
    return NULL;
}

void stubs_answer(Stubs *stubs, DevTools *devtools, const char *session, const json_t *paused)
{
    const json_t *request = json_object_get(paused, "request");
    json_t *answer = json_pack("{ss}", "requestId", json_get_text(paused, "requestId", ""));
    Stub *stub = find_stub(stubs, json_get_text(request, "url", ""));
    if (stub) {
        bool is_preflight = g_str_equal(json_get_text(request, "method", ""), "OPTIONS");
        if (!json_array_has_text(stubs->used, stub->pattern))
            json_array_append_new(stubs->used, json_text(stub->pattern));
        /* Chromium knows the phrases of only the common statuses, and refuses any other that comes without one. */
        json_object_update_new(answer, json_pack("{si ss so ss}", "responseCode", is_preflight ? 200 : stub->status,
                                                 "responsePhrase", "Stubbed", "responseHeaders",
                                                 headers_for(stub, json_object_get(request, "headers")), "body",
                                                 is_preflight ? "" : stub->base64));
    }
    devtools_post(devtools, session, stub ? "Fetch.fulfillRequest" : "Fetch.continueRequest", answer);
}

json_t *stubs_used(const Stubs *stubs)
{
    return stubs ? json_copy(stubs->used) : json_array();
}

void stubs_inherit_used(Stubs *stubs, const Stubs *earlier)
{
    if (earlier)
        json_array_extend(stubs->used, earlier->used);
}
