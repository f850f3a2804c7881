#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/json.h"
#include "base/json_escapes.h"

enum { ARENA_SIZE = 1 << 16, ALIGNMENT = 16 };

static char *arena;
static size_t used;

static void *from_arena(size_t size)
{
    void *block = arena + used;
    used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    g_assert_cmpuint(used, <=, ARENA_SIZE);
    return block;
}

static void keep(void *block G_GNUC_UNUSED)
{
}

/* Old versions of jansson marked a value while they walked it. Here that would be a segmentation fault. */
static void test_reading_a_shared_value_writes_nothing(void)
{
    static const char text[] = "{\"agents\":{\"default\":{\"channels\":[\"C1\",2,0.5,null]}},\"paused\":false}";
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    json_set_alloc_funcs(from_arena, keep);
    json_t *shared = json_parse(text, strlen(text), NULL);
    json_set_alloc_funcs(malloc, free);
    g_assert_cmpint(mprotect(arena, ARENA_SIZE, PROT_READ), ==, 0);

    g_autofree char *formatted = json_format(shared);
    g_assert_cmpstr(formatted, ==, text);
    json_auto_t *copy = json_deep_copy(shared);
    g_assert_true(json_equal(shared, copy));
    g_assert_false(json_get_bool(shared, "paused", true));
    g_assert_cmpstr(json_object_iter_key(json_object_iter(shared)), ==, "agents");
}

static void test_foreign(void)
{
    static const char text[] = "{\"a\\u0000\": \"\\u0000 \\ud83d \\ud83d\\ude00 \\\\u0000 \xff \0\"}";
    json_auto_t *value = json_parse_foreign(text, sizeof text - 1, NULL);
    g_assert_cmpstr(json_get_text(value, "a\uFFFD", NULL), ==, "\uFFFD \uFFFD \U0001F600 \\u0000 \uFFFD \uFFFD");

    static const char numbers[] = "[\"\\\"99999999999999999999\", 9223372036854775807, -120000000000000000000, "
                                  "0.99999999999999999999, 99999999999999999999.5]";
    json_auto_t *list = json_parse_foreign(numbers, strlen(numbers), NULL);
    json_auto_t *wanted = json_pack("[sIfff]", "\"99999999999999999999", (json_int_t)INT64_MAX, -1.2e20, 1.0, 1e20);
    g_assert_true(json_equal(list, wanted));
    g_assert_null(json_parse_foreign("<html>", 6, NULL));
    g_assert_null(json_parse_foreign(NULL, 0, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/reading-a-shared-value-writes-nothing", test_reading_a_shared_value_writes_nothing);
    g_test_add_func("/json/foreign", test_foreign);
    return g_test_run();
}
