#include <glib.h>

#include "workspace/gateway/address.h"

typedef enum { PUBLIC, ONLY_INTERNAL, NEVER } Reach;

typedef struct {
    const char *address;
    Reach reach;
} Case;

static const Case cases[] = {
    {"1.0.0.0", PUBLIC},
    {"9.255.255.255", PUBLIC},
    {"10.0.0.0", ONLY_INTERNAL},
    {"10.255.255.255", ONLY_INTERNAL},
    {"11.0.0.0", PUBLIC},
    {"100.63.255.255", PUBLIC},
    {"100.64.0.0", ONLY_INTERNAL},
    {"100.127.255.255", ONLY_INTERNAL},
    {"100.128.0.0", PUBLIC},
    {"127.0.0.1", ONLY_INTERNAL},
    {"127.255.0.9", ONLY_INTERNAL},
    {"168.63.129.16", ONLY_INTERNAL},
    {"169.254.169.254", ONLY_INTERNAL},
    {"172.15.255.255", PUBLIC},
    {"172.16.0.0", ONLY_INTERNAL},
    {"172.31.255.255", ONLY_INTERNAL},
    {"172.32.0.0", PUBLIC},
    {"192.168.1.1", ONLY_INTERNAL},
    {"198.19.0.1", ONLY_INTERNAL},
    {"255.255.255.255", ONLY_INTERNAL},
    {"0.0.0.0", NEVER},
    {"0.1.2.3", NEVER},
    {"224.0.0.1", NEVER},
    {"2600::1", PUBLIC},
    {"2001:200::1", PUBLIC},
    {"::1", ONLY_INTERNAL},
    {"fd12::1", ONLY_INTERNAL},
    {"fe80::1", ONLY_INTERNAL},
    {"fec0::1", ONLY_INTERNAL},
    {"2001:0:1::1", ONLY_INTERNAL},
    {"::", NEVER},
    {"ff02::1", NEVER},
    {"::ffff:127.0.0.1", ONLY_INTERNAL},
    {"::ffff:0.0.0.0", NEVER},
    {"::ffff:11.0.0.1", PUBLIC},
    {"::10.0.0.1", ONLY_INTERNAL},
    {"64:ff9b::10.0.0.1", ONLY_INTERNAL},
    {"64:ff9b::11.0.0.1", PUBLIC},
    {"64:ff9b:1::11.0.0.1", ONLY_INTERNAL},
    {"2002:a9fe:1::", ONLY_INTERNAL},
    {"2002:b00:1::", PUBLIC},
};

static void test_case(const void *data)
{
    const Case *row = data;
    Address address;
    g_assert_true(address_parse(row->address, &address));
    g_assert_cmpint(address_objection(&address, false) == NULL, ==, row->reach == PUBLIC);
    g_assert_cmpint(address_objection(&address, true) == NULL, ==, row->reach != NEVER);
}

static void test_other_spellings_are_no_addresses(void)
{
    static const char *const texts[] = {"", "127.1", "0x7f.0.0.1", "2130706433", "fe80::1%lo", "[::1]", "shop.test"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(address_parse(texts[i], &(Address){0}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/address/rule/", cases[i].address, NULL);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/address/other-spellings-are-no-addresses", test_other_spellings_are_no_addresses);
    return g_test_run();
}
