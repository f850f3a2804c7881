#include <fcntl.h>

#include "base/fd.h"
#include "bot/conversation/thread.h"

static Thread *create_at(Store *store, const char *address)
{
    Thread fields = {.surface = "slack", .address = (char *)address, .agent = "default", .requester = "x", .title = ""};
    Thread *thread = thread_create(store, &fields, NULL);
    g_assert_nonnull(thread);
    return thread;
}

/* The second thread's place has been taken by a reply, which came before Thimble learnt where its post was. */
static void test_an_opening_address_keeps_its_thread(void)
{
    g_autofree char *folder = g_dir_make_tmp("thimble-threads-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "thimble.db", NULL);
    g_autoptr(Store) store = store_open(path, NULL);
    g_autoptr(Thread) reply = create_at(store, "C01:2.000000");
    for (const char *const *place = (const char *const[]){"C01:1.000000", reply->address, NULL}; *place; place++) {
        g_autofree char *address = thread_opening_address("C01", *place);
        g_autoptr(Thread) opened = create_at(store, address);
        g_assert_false(thread_is_placed(opened));
        g_assert_true(thread_place(store, opened->id, *place, NULL, NULL));
        g_autoptr(Thread) again = create_at(store, address), there = thread_find(store, "slack", *place, NULL);
        g_assert_cmpint(again->id, ==, opened->id);
        g_assert_true(thread_is_placed(again) && g_str_has_prefix(again->address, *place));
        g_assert_cmpint(there->id, ==, *place == reply->address ? reply->id : opened->id);
    }
    g_clear_pointer(&store, store_close);
    g_assert_true(file_remove_tree(AT_FDCWD, folder, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/threads/an-opening-address-keeps-its-thread", test_an_opening_address_keeps_its_thread);
    return g_test_run();
}
