/* Nothing here looks a name up or connects: the rules are pure. */
#include <string.h>

#include "base/json.h"
#include "bot/chat/slack/markup.h"
#include "bot/tools/web/target.h"

static void test_spelling(void)
{
    static const struct {
        const char *given, *spelt; /* NULL if it is refused */
    } rows[] = {
        {" HTTPS://Docs.Test.:443/a/../b c?d=é#e ", "https://docs.test/b%20c?d=%C3%A9"},
        {"docs.test:8443", "https://docs.test:8443/"},
        {"http://bücher.test", "http://xn--bcher-kva.test/"},
        {"http://[::1]:81/", "http://[::1]:81/"},
        {"http://0x7f.1/", "http://127.0.0.1/"},
        {"https://ann:word@docs.test/", NULL},
        {"https://docs.test\\@other.test/", NULL},
        {"file:///etc/hosts", NULL},
        {"ws://docs.test/", NULL},
        {"http://-docs.test/", NULL},
        {"http://0x7f.1./", NULL},
        {"http://*/", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Url) url = web_url_parse(rows[i].given, &error);
        g_autofree char *spelt = url ? web_url_text(url) : NULL;
        g_assert_cmpstr(spelt, ==, rows[i].spelt);
        g_assert_true(url || (error_is(error, ERROR_INVALID) && !strstr(error->message, ":word")));
    }
}

static void test_typed(void)
{
    static const struct {
        const char *markup, *asked;
        bool is_typed;
    } rows[] = {
        {"see <https://x.test/a?b=1&amp;c=2>, please", "https://x.test/a?b=1&c=2", true},
        {"<https://x.test/a>を見て", "https://x.test/a", true},
        {"<https://x.test/a#top|the page>", "https://X.test/a#other", true},
        {"<http://x.test/a|x.test/a>", "x.test/a", true},
        {"<https://x.test>", "https://x.test/", true},
        {"(https://x.test/a_(b)).", "https://x.test/a_(b)", true},
        {"`https://x.test/a` [b](https://x.test/b)", "https://x.test/b", true},
        {"<https://x.test/a>", "https://x.test/a?secret", false},
        {"<https://x.test/a>", "https://x.test/a/", false},
        {"<https://x.test/ab>", "https://x.test/a", false},
        {"<https://x.test/a>", "https://x.test/A", false},
        {"<https://x.test/a>", "http://x.test/a", false},
        {"<https://x.test/a>", "https://x.test:444/a", false},
        {"<https://x.test/a|https://y.test/>", "https://y.test/", false},
        {"https://x.test/?next=https://y.test/", "https://y.test/", false},
        {"<mailto:ann@x.test|ann@x.test>", "x.test", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *links = markup_links(rows[i].markup);
        g_autoptr(Url) url = web_url_parse(rows[i].asked, NULL);
        if (web_url_is_among(url, links) != rows[i].is_typed)
            g_error("%s after %s", rows[i].asked, rows[i].markup);
    }
}

enum { TYPED = 1, PROXY = 2, NO_INTERNAL = 4 };

static void test_rules(void)
{
    static const struct {
        const char *url, *addresses;
        unsigned facts;
        const char *refusal;
    } rows[] = {
        {"https://docs.test/", "8.8.8.8", 0, NULL},
        {"http://docs.test/", "8.8.8.8", 0, "host_not_allowed"},
        {"https://a.docs.test/", "8.8.8.8", 0, "host_not_allowed"},
        {"https://other.test/", "8.8.8.8", TYPED, NULL},
        {"https://docs.test/", "8.8.8.8 10.0.0.1", 0, "host_not_allowed"},
        {"https://other.test/", "169.254.169.254", TYPED, "host_not_allowed"},
        {"https://other.test/", "::ffff:127.0.0.1", TYPED | PROXY, "host_not_allowed"},
        {"https://other.test/", "", TYPED | PROXY, NULL},
        {"https://other.test/", "", TYPED, "unavailable"},
        {"https://wiki.test/", "10.0.0.1", 0, NULL},
        {"https://wiki.test/", "0.0.0.0", 0, "host_not_allowed"},
        {"https://wiki.test:444/", "10.0.0.1", TYPED, "host_not_allowed"},
        {"https://wiki.test/", "10.0.0.1", TYPED | NO_INTERNAL, "permission_denied"},
        {"https://docs.test/", "8.8.8.8", NO_INTERNAL, NULL},
    };
    AllowedHost hosts[] = {{"docs.test", .port = 443}, {"wiki.test", 443, .internal = true}};
    g_autoptr(GError) denied = NULL;
    fail(&denied, ERROR_PERMISSION_DENIED, "no");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const WebRules rules = {&(Allowlist){hosts, G_N_ELEMENTS(hosts)}, rows[i].facts & TYPED,
                                rows[i].facts & NO_INTERNAL ? denied : NULL};
        g_auto(GStrv) addresses = g_strsplit(rows[i].addresses, " ", -1);
        Resolution found = {.failure = "none"};
        for (; addresses[found.count]; found.count++)
            g_assert_true(address_parse(addresses[found.count], &found.addresses[found.count]));
        g_autoptr(Url) url = web_url_parse(rows[i].url, NULL);
        g_autoptr(GError) error = NULL;
        AllowedHost host;
        bool is_allowed =
            web_admit(&rules, url, &host, &error) && web_check_addresses(&host, &found, rows[i].facts & PROXY, &error);
        g_assert_cmpstr(is_allowed ? NULL : error_code_name(error_code(error)), ==, rows[i].refusal);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/web/a-url-has-one-spelling", test_spelling);
    g_test_add_func("/web/only-the-exact-address-counts-as-typed", test_typed);
    g_test_add_func("/web/hosts-and-addresses", test_rules);
    return g_test_run();
}
