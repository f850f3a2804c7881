#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/lanes/settings.h"

#define RANDOM \
    "a1B2c3D4" \
    "e5F6g7H8i9J0"
#define UUID "0b9c3a52-7f1e-4d6a-9c1b-2e8f5a7d4c30"

typedef struct {
    const char *name, *line;
    const char *url;         /* NULL if it is refused */
    const char *credentials; /* "path authorization secret_path;" for each */
} Case;

static const Case cases[] = {
    {"/registry/plain", "https://R.test:443/npm/\r", "https://r.test/npm/", ""},
    {"/registry/query-is-dropped", "http://r.test:81/?key=1", "http://r.test:81/", ""},
    {"/registry/bearer", "https://r.test/npm\t@acme\tBearer b", "https://r.test/npm", "/ Bearer b -;/npm/ Bearer b -;"},
    {"/registry/escaped-password", "https://ann:p%40ss@r.test/", "https://r.test/", "/ Basic YW5uOnBAc3M= -;"},
    {"/registry/token-in-path", "https://r.test/a/" RANDOM "/npm/", "https://r.test/a/thimble-token/npm/",
     "/a/thimble-token/ - /a/" RANDOM "/;"},
    {"/registry/token-ends-path", "https://r.test/auth/" UUID, "https://r.test/auth/thimble-token",
     "/auth/thimble-token/ - /auth/" UUID "/;"},
    {"/registry/names-are-no-tokens", "https://r.test/" UUID "/npm-releases-local-2024/",
     "https://r.test/" UUID "/npm-releases-local-2024/", ""},
    {"/registry/forge-keeps-its-repositories", "https://r.test/api/packages/acme/npm/\t\tBearer b",
     "https://r.test/api/packages/acme/npm/", "/api/packages/acme/ Bearer b -;/api/packages/acme/npm/ Bearer b -;"},
    {"/registry/ip-address", "https://10.0.0.1/", NULL, NULL},
    {"/registry/localhost", "https://localhost/", NULL, NULL},
    {"/registry/not-http", "wss://r.test/", NULL, NULL},
    {"/registry/needs-escaping", "https://r.test/" RANDOM "/a<b", NULL, NULL},
    {"/registry/bad-scope", "https://r.test/\tacme\"", NULL, NULL},
    {"/registry/token-with-a-line-break", "https://r.test/\t\tBearer a\rb", NULL, NULL},
    {"/registry/empty", "", NULL, NULL},
};

static void test_answer(const void *data)
{
    const Case *row = data;
    g_autoptr(Secret) login = NULL;
    g_autoptr(GError) error = NULL;
    json_auto_t *record = registry_from_answer(lane_find("npm"), row->line, &login, &error);
    g_assert_cmpstr(json_get_text(record, "url", NULL), ==, row->url);
    if (!row->url) {
        g_assert_true(error_is(error, ERROR_INVALID));
        g_assert_null(strstr(error->message, RANDOM));
        return;
    }
    json_auto_t *hosts = json_array();
    gateway_hosts_add_registry(hosts, &(Registry){"npm", row->url, .login = login});
    const json_t *credentials = json_object_get(json_array_get(hosts, 0), "credentials");
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(credentials); i++) {
        const json_t *each = json_array_get(credentials, i);
        g_string_append_printf(found, "%s %s %s;", json_get_text(each, "path", "-"),
                               json_get_text(each, "authorization", "-"), json_get_text(each, "secret_path", "-"));
    }
    g_assert_cmpstr(found->str, ==, row->credentials);
}

static void test_settings(void)
{
    const Registry rows[] = {{"npm", .url = "https://old.test/"},
                             {"npm", "https://a.test/", .scope = "@acme"},
                             {"npm", .url = "https://new.test/"},
                             {"composer", .url = "http://c.test/"},
                             {"composer", "https://d.test/", .scope = "acme"}};
    g_autoptr(GArray) registries =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Registry)), rows, G_N_ELEMENTS(rows));
    json_auto_t *settings = client_settings(registries);
    g_assert_cmpstr(json_get_text(settings, ".npmrc", NULL), ==,
                    "registry=https://new.test/\n@acme:registry=https://a.test/\n");
    g_assert_cmpstr(json_get_text(settings, ".config/go/env", NULL), ==, "");
    const char *text = json_get_text(settings, ".config/composer/config.json", "");
    json_auto_t *composer = json_parse(text, strlen(text), NULL);
    g_assert_cmpuint(json_object_size(json_object_get(composer, "repositories")), ==, 2);
}

/* Whatever an address looks like, what workspaces are told holds no password and can stand unescaped in any file. */
static void test_any_address(void)
{
    static const char *const pieces[] = {
        "/", "a", "@", ":", "?", "#", "\"", "<", " ", "%", ".", "\t", "\\", "$", ("/" RANDOM "/")};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) line = g_string_new("https://ann:hunter2@r.test/");
        for (int i = g_rand_int_range(random, 0, 6); i > 0; i--)
            g_string_append(line, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(Secret) login = NULL;
        json_auto_t *record = registry_from_answer(lane_find("pip"), line->str, &login, NULL);
        const char *url = json_get_text(record, "url", "");
        g_assert_true(!strpbrk(url, "\"<\\$ \t?#") && !strstr(url, "hunter2") && !strstr(url, RANDOM));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_answer);
    g_test_add_func("/registry/settings", test_settings);
    g_test_add_func("/registry/any-address", test_any_address);
    return g_test_run();
}
