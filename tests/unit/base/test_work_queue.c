#include <stdatomic.h>

#include "base/error.h"
#include "base/keyed_lock.h"
#include "base/work_queue.h"

enum { KEYS = 8, ADDS = 4000, PATIENCE_S = 60 };

static void await_empty(WorkQueue *queue)
{
    for (Wait wait = wait_seconds(PATIENCE_S, NULL); work_queue_size(queue) > 0;)
        g_assert_true(wait_sleep(0.001, wait, NULL));
}

typedef struct {
    atomic_int asked[KEYS], seen[KEYS], inside[KEYS], running;
} Tally;

static double count(void *data, const WorkItem *item)
{
    Tally *tally = data;
    int key = item->key[0] - 'a';
    g_assert_cmpint(++tally->inside[key], ==, 1);
    g_assert_cmpint(++tally->running, <=, 3);
    tally->seen[key] = tally->asked[key];
    g_thread_yield();
    tally->running--;
    tally->inside[key]--;
    return WORK_DONE;
}

static void test_no_add_is_lost_and_no_key_runs_twice_at_once(void)
{
    Tally tally = {0};
    WorkQueue *queue = work_queue_new(&(WorkQueueOptions){count, &tally, .max_threads = 3});
    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    g_assert_true(work_queue_start(queue, NULL));
    for (int i = 0; i < ADDS; i++) {
        int key = g_rand_int_range(random, 0, KEYS);
        tally.asked[key]++;
        work_queue_add_after(queue, (char[]){(char)('a' + key), 0}, g_rand_boolean(random) ? 0 : 0.001);
    }
    await_empty(queue);
    for (int key = 0; key < KEYS; key++)
        g_assert_cmpint(tally.seen[key], ==, tally.asked[key]);
    work_queue_free(queue);
}

static double record(void *log, const WorkItem *item)
{
    g_string_append_printf(log, "%s%u ", item->key, item->failures);
    return item->key[0] == 'f' && item->failures < 2 ? WORK_FAILED : WORK_DONE;
}

static double brief_pause(void *data G_GNUC_UNUSED, unsigned failures G_GNUC_UNUSED)
{
    return 0.001;
}

static void test_keys_wait_for_the_start_and_failures_are_retried(void)
{
    g_autoptr(GString) log = g_string_new(NULL);
    WorkQueue *queue = work_queue_new(&(WorkQueueOptions){record, log, 1, .retry_pause = brief_pause});
    work_queue_add_after(queue, "late", 3600);
    work_queue_add(queue, "z");
    work_queue_add(queue, "late");
    work_queue_add(queue, "f");
    work_queue_add(queue, "z");
    g_assert_true(work_queue_has(queue, "f"));
    g_assert_true(work_queue_start(queue, NULL));
    await_empty(queue);
    g_assert_cmpstr(log->str, ==, "z0 late0 f0 f1 f2 ");
    work_queue_free(queue);
}

static double hang(void *codes, const WorkItem *item)
{
    g_autoptr(GError) reason = NULL;
    g_assert_false(wait_sleep(PATIENCE_S, wait_forever(item->cancel), &reason));
    ((ErrorCode *)codes)[item->key[0] - '0'] = error_code(reason);
    return WORK_DONE;
}

static void test_cancel_ends_one_run_and_stop_ends_all(void)
{
    ErrorCode codes[2] = {ERROR_FAILED, ERROR_FAILED};
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_INTERRUPTED, "shutting down");
    WorkQueue *queue = work_queue_new(&(WorkQueueOptions){hang, .data = codes});
    g_assert_true(work_queue_start(queue, NULL));
    work_queue_add(queue, "0");
    work_queue_add(queue, "1");
    work_queue_cancel(queue, "0", NULL);
    work_queue_stop(queue, reason);
    g_assert_cmpint(codes[0], ==, ERROR_STOPPED);
    g_assert_cmpint(codes[1], ==, ERROR_INTERRUPTED);
    work_queue_free(queue);
}

static void test_a_held_key_keeps_out_only_its_own_waiters(void)
{
    KeyedLock *lock = keyed_lock_new();
    g_autoptr(GError) error = NULL;
    HeldKey *first = keyed_lock_acquire(lock, "a", wait_seconds(0, NULL), NULL);
    HeldKey *other = keyed_lock_acquire(lock, "b", wait_seconds(0, NULL), NULL);
    g_assert_nonnull(other);
    g_assert_null(keyed_lock_acquire(lock, "a", wait_seconds(0.001, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_TIMED_OUT);
    keyed_lock_release(first);
    keyed_lock_release(other);
    keyed_lock_release(keyed_lock_acquire(lock, "a", wait_seconds(0, NULL), NULL));
    keyed_lock_free(lock);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/work-queue/no-add-is-lost", test_no_add_is_lost_and_no_key_runs_twice_at_once);
    g_test_add_func("/work-queue/order-and-retries", test_keys_wait_for_the_start_and_failures_are_retried);
    g_test_add_func("/work-queue/cancel-and-stop", test_cancel_ends_one_run_and_stop_ends_all);
    g_test_add_func("/keyed-lock/keeps-out-only-its-own", test_a_held_key_keeps_out_only_its_own_waiters);
    return g_test_run();
}
