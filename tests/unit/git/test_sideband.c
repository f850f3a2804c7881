#include <string.h>

#include "git/repo/job/sideband.h"

typedef struct {
    const char *name, *sent, *kept;
} Case;

static const Case cases[] = {
    {"/sideband/nothing", "", ""},
    {"/sideband/progress", "Resolving deltas:  50% (1/2)\rResolving deltas: 100% (2/2), done.\nNo\n", "No"},
    {"/sideband/progress-last", "No\nChecking connectivity: 12\r", "No"},
    {"/sideband/unknown-progress", "Scanning 1\rScanning 2\rRefused\n", "Refused"},
    {"/sideband/hook-like-progress", "Coverage: 80% (8/10)\n", "Coverage: 80% (8/10)"},
    {"/sideband/crlf", "One\r\nTwo\r\n", "One\nTwo"},
    {"/sideband/no-last-break", "One\nTwo", "One\nTwo"},
};

static void test_case(const void *data)
{
    const Case *row = data;
    Sideband whole = {0}, by_byte = {0};
    sideband_append(&whole, row->sent, strlen(row->sent));
    for (const char *c = row->sent; *c; c++)
        sideband_append(&by_byte, c, 1);
    g_assert_cmpstr(sideband_finish(&whole), ==, row->kept);
    g_assert_cmpstr(sideband_finish(&by_byte), ==, row->kept);
}

static void test_only_words_use_the_room(void)
{
    static const char frame[] = "Resolving deltas: 1% (1/100)\r";
    Sideband sideband = {0};
    for (int i = 0; i < SIDEBAND_MAX_BYTES; i++)
        sideband_append(&sideband, frame, strlen(frame));
    for (int i = 0; i < 2 * SIDEBAND_MAX_BYTES; i++)
        sideband_append(&sideband, "a", 1);
    g_assert_cmpuint(strspn(sideband_finish(&sideband), "a"), ==, SIDEBAND_MAX_BYTES);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_case);
    g_test_add_func("/sideband/only-words-use-the-room", test_only_words_use_the_room);
    return g_test_run();
}
