#include "bot/config/pasted.h"

#define BEGIN \
    "-----BEGIN RSA " \
    "PRIVATE KEY-----"
#define END "-----END RSA PRIVATE KEY-----"

static void test_values(void)
{
    static const char *const rows[][2] = {
        {" \"a=b\"\r\n", "a=b"}, {"“a”", "a"},  {"`a`", "a"}, {"export KEY='a'", "a"}, {"\uFEFFa\u00a0", "a"},
        {"AB==", "AB=="},        {"\"a", NULL}, {"a;", NULL}, {"\"a\",", NULL},        {"<a>", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Secret) value = pasted_value("KEY", rows[i][0]);
        g_assert_cmpstr(pasted_check_ends("KEY", value, NULL) ? value : NULL, ==, rows[i][1]);
    }
}

static void test_keys(void)
{
    static const char *const forms[] = {"\"" BEGIN "\\r\\nab\\ncd\\n" END "\\n\"",
                                        "key: |\n  " BEGIN "\n  ab\n  cd\n  " END, BEGIN " ab cd " END,
                                        BEGIN "abcd" END};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(Secret) key = pasted_key(forms[i]);
        g_assert_cmpstr(key, ==, BEGIN "\nabcd\n" END);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pasted/values", test_values);
    g_test_add_func("/pasted/keys", test_keys);
    return g_test_run();
}
