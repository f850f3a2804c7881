#include <pthread.h>
#include <stdatomic.h>

#include "admin/doctor_runs.h"
#include "base/error.h"

enum { ASKERS = 6, ROUNDS = 150, PATIENCE_S = 60 };

typedef struct {
    DoctorRuns *runs;
    atomic_int clock, inside[2], seed;
} Scene;

/* Its result is when it began. */
static json_t *tell_time(void *data, const char *name, bool silent G_GNUC_UNUSED, Cancel *cancel G_GNUC_UNUSED)
{
    Scene *scene = data;
    g_assert_cmpint(++scene->inside[name[0] - 'a'], ==, 1);
    int began = ++scene->clock;
    g_thread_yield();
    scene->inside[name[0] - 'a']--;
    return json_integer(began);
}

static void *ask_or_leave(void *data)
{
    Scene *scene = data;
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)++scene->seed);
    for (int i = 0; i < ROUNDS; i++) {
        const char *name = g_rand_boolean(random) ? "a" : "b";
        int asked = ++scene->clock;
        int64_t ticket = doctor_runs_begin(scene->runs, name, g_rand_boolean(random), NULL);
        if (g_rand_boolean(random)) {
            json_auto_t *result = doctor_runs_await(scene->runs, name, ticket, wait_seconds(PATIENCE_S, NULL), NULL);
            g_assert_cmpint(json_integer_value(result), >, asked);
        }
        doctor_runs_leave(scene->runs, name, ticket);
    }
    return NULL;
}

static void test_all_who_stay_get_a_result_newer_than_their_request(void)
{
    Scene scene = {0};
    scene.runs = doctor_runs_new(tell_time, &scene);
    pthread_t askers[ASKERS];
    for (int i = 0; i < ASKERS; i++)
        g_assert_cmpint(pthread_create(&askers[i], NULL, ask_or_leave, &scene), ==, 0);
    for (int i = 0; i < ASKERS; i++)
        pthread_join(askers[i], NULL);
    doctor_runs_free(scene.runs);
}

static json_t *hang(void *data, const char *name G_GNUC_UNUSED, bool silent G_GNUC_UNUSED, Cancel *cancel)
{
    atomic_int *running = data;
    ++*running;
    g_assert_false(wait_sleep(PATIENCE_S, wait_seconds(2 * PATIENCE_S, cancel), NULL));
    --*running;
    return json_object();
}

static void await_running(const atomic_int *running, int count)
{
    for (Wait wait = wait_seconds(PATIENCE_S, NULL); *running != count;)
        g_assert_true(wait_sleep(0.001, wait, NULL));
}

static void test_a_check_that_hangs_ends_when_it_is_left_or_freed(void)
{
    atomic_int running = 0;
    DoctorRuns *runs = doctor_runs_new(hang, &running);
    int64_t ticket = doctor_runs_begin(runs, "a", true, NULL);
    await_running(&running, 1);
    g_assert_true(json_is_null(doctor_runs_await(runs, "a", ticket, wait_seconds(0, NULL), NULL)));
    doctor_runs_leave(runs, "a", ticket);
    await_running(&running, 0);
    g_autoptr(GError) error = NULL;
    g_assert_null(doctor_runs_await(runs, "a", ticket, wait_seconds(0, NULL), &error));
    g_assert_true(error_is(error, ERROR_NOT_FOUND));

    g_assert_cmpint(doctor_runs_begin(runs, "a", true, NULL), >, ticket);
    await_running(&running, 1);
    doctor_runs_free(runs);
    g_assert_cmpint(running, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/doctor-runs/results-are-fresh", test_all_who_stay_get_a_result_newer_than_their_request);
    g_test_add_func("/doctor-runs/hanging", test_a_check_that_hangs_ends_when_it_is_left_or_freed);
    return g_test_run();
}
