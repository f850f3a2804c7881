#include <fcntl.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/task.h"
#include "bot/store/facts.h"
#include "bot/store/sql.h"

enum { LONG_READS = 40 };

typedef struct {
    char *folder;
    Store *store;
    GString *notified;
    int64_t seen;
    Cancel *cancel;
    int begun, stopped;
} Fixture;

static void set_up(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    fixture->folder = g_dir_make_tmp("thimble-readers-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(fixture->folder, "thimble.db", NULL);
    fixture->store = store_open(path, NULL);
    fixture->notified = g_string_new(NULL);
    fixture->cancel = cancel_new();
}

static void tear_down(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    store_close(fixture->store);
    g_assert_true(file_remove_tree(AT_FDCWD, fixture->folder, NULL));
    g_free(fixture->folder);
    g_string_free(fixture->notified, TRUE);
    cancel_unref(fixture->cancel);
}

static void read_number(void *data)
{
    Fixture *fixture = data;
    g_assert_true(fact_get_number(fixture->store, "number", &fixture->seen, NULL));
}

static int64_t read_on_another_thread(Fixture *fixture)
{
    task_join(task_start(read_number, fixture, NULL));
    return fixture->seen;
}

static void test_only_the_writer_sees_its_transaction(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(Transaction) transaction = store_begin(fixture->store, NULL);
    g_assert_true(fact_set_number(fixture->store, "number", 5, NULL));
    read_number(fixture);
    g_assert_cmpint(fixture->seen, ==, 5);
    g_assert_cmpint(read_on_another_thread(fixture), ==, 0);
    g_assert_true(store_commit(transaction, NULL));
    g_assert_cmpint(read_on_another_thread(fixture), ==, 5);
}

static void notify(void *data, const char *key)
{
    Fixture *fixture = data;
    g_string_append_printf(fixture->notified, "%s=%d ", key, (int)read_on_another_thread(fixture));
}

static void notify_within(Fixture *fixture, const char *key, bool commit)
{
    g_autoptr(Transaction) transaction = store_begin(fixture->store, NULL);
    store_after_commit(fixture->store, notify, fixture, key);
    g_assert_true(!commit || store_commit(transaction, NULL));
}

static void test_notifications_follow_the_outermost_commit(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    store_after_commit(fixture->store, notify, fixture, "outside");
    notify_within(fixture, "undone", false);
    g_autoptr(Transaction) outer = store_begin(fixture->store, NULL);
    notify_within(fixture, "inner", true);
    notify_within(fixture, "inner-undone", false);
    g_assert_true(fact_set_number(fixture->store, "number", 5, NULL));
    g_assert_cmpstr(fixture->notified->str, ==, "outside=0 ");
    g_assert_true(store_commit(outer, NULL));
    g_assert_cmpstr(fixture->notified->str, ==, "outside=0 inner=5 ");
}

static ErrorCode read_for_ever(Store *store, Wait wait)
{
    g_autoptr(GError) error = NULL;
    int64_t count = 0;
    store_limit_reads(&wait);
    g_assert_false(store_int(store, &count, &error,
                             "WITH n (i) AS (SELECT count(*) FROM facts UNION ALL SELECT i + 1 FROM n)"
                             " SELECT count(*) AS value FROM n"));
    store_limit_reads(NULL);
    return error_code(error);
}

static void read_until_stopped(void *data)
{
    Fixture *fixture = data;
    g_atomic_int_inc(&fixture->begun);
    g_assert_cmpint(read_for_ever(fixture->store, wait_forever(fixture->cancel)), ==, ERROR_STOPPED);
    g_atomic_int_inc(&fixture->stopped);
}

static void test_long_reads_hold_up_nothing(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    Task *tasks[LONG_READS];
    for (size_t i = 0; i < LONG_READS; i++)
        tasks[i] = task_start(read_until_stopped, fixture, NULL);
    while (g_atomic_int_get(&fixture->begun) < LONG_READS)
        g_thread_yield();
    g_assert_cmpint(read_for_ever(fixture->store, wait_seconds(0.2, NULL)), ==, ERROR_TIMED_OUT);

    Wait over = wait_seconds(0, NULL);
    store_limit_reads(&over);
    g_assert_true(fact_set_number(fixture->store, "number", 5, NULL));
    read_number(fixture);
    store_limit_reads(NULL);
    g_assert_cmpint(fixture->seen, ==, 5);
    g_assert_cmpint(g_atomic_int_get(&fixture->stopped), ==, 0);

    cancel_trigger(fixture->cancel, NULL);
    for (size_t i = 0; i < LONG_READS; i++)
        task_join(tasks[i]);
}

static void test_a_with_may_write(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(store_exec(fixture->store, NULL, "WITH n AS (SELECT 5) INSERT INTO facts SELECT 'number', * FROM n"));
    g_assert_cmpint(read_on_another_thread(fixture), ==, 5);
}

static void test_a_fact_has_one_type(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    bool on = true;
    g_assert_true(fact_set_number(fixture->store, "number", 1, NULL));
    g_assert_false(fact_get_switch(fixture->store, "number", &on, &error));
    g_assert_true(error_is(error, ERROR_FAILED));
    g_assert_false(on);
}

/* Writes, then asks the writer how it committed. */
static bool write_is_flushed(Fixture *fixture, int64_t number)
{
    enum { SYNCHRONOUS_FULL = 2 };
    int64_t level = 0;
    g_autoptr(Transaction) transaction = store_begin(fixture->store, NULL);
    g_assert_true(fact_set_number(fixture->store, "number", number, NULL));
    g_assert_true(store_int(fixture->store, &level, NULL, "SELECT synchronous AS value FROM pragma_synchronous"));
    g_assert_true(store_commit(transaction, NULL));
    return level == SYNCHRONOUS_FULL;
}

static void assert_write_is_flushed(void *fixture)
{
    g_assert_true(write_is_flushed(fixture, 1));
}

static void test_a_deferred_flush_is_for_one_scope_and_thread(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    {
        DEFER_FLUSH();
        g_assert_false(write_is_flushed(fixture, 2));
        g_assert_cmpint(read_on_another_thread(fixture), ==, 2);
        task_join(task_start(assert_write_is_flushed, fixture, NULL));
        g_assert_false(write_is_flushed(fixture, 3));
    }
    assert_write_is_flushed(fixture);
    g_autoptr(Transaction) outer = store_begin(fixture->store, NULL);
    DEFER_FLUSH();
    assert_write_is_flushed(fixture);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(path, test) g_test_add("/store/" path, Fixture, NULL, set_up, test, tear_down)
    ADD("only-the-writer-sees-its-transaction", test_only_the_writer_sees_its_transaction);
    ADD("notifications-follow-the-outermost-commit", test_notifications_follow_the_outermost_commit);
    ADD("long-reads-hold-up-nothing", test_long_reads_hold_up_nothing);
    ADD("a-deferred-flush-is-for-one-scope-and-thread", test_a_deferred_flush_is_for_one_scope_and_thread);
    ADD("a-with-may-write", test_a_with_may_write);
    ADD("a-fact-has-one-type", test_a_fact_has_one_type);
    return g_test_run();
}
