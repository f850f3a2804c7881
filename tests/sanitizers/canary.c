/* sanitizer-canary FAULT: commits the fault where it is hardest to hear, in a forked and confined helper that has
 * neither an environment nor a standard error, and exits with 0. */
#include <jansson.h>
#include <limits.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine/confine.h"
#include "base/process.h"
#include "base/worker.h"

static volatile int number = INT_MAX;

static void *overwrite(void *data)
{
    number = 0;
    return data;
}

static void use_after_free(void)
{
    GString *volatile text = g_string_new("freed");
    g_string_free(text, TRUE);
    number = (int)text->len;
}

static void *add_member(void *object)
{
    json_object_set_new(object, "member", json_true());
    return NULL;
}

static void race(void *(*run)(void *object))
{
    json_auto_t *object = json_object();
    pthread_t threads[2];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, run, object);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
}

static void commit(const char *fault)
{
    if (!worker_become(NULL))
        return;
    /* Several, since a stale copy of the last pointer may be left in a register. */
    for (int i = 0; i < 10 && g_str_equal(fault, "leak"); i++)
        number = (int)g_string_new("lost")->len;
    if (g_str_equal(fault, "leak") || !confine_self(&(Confinement){.abilities = CONFINE_THREADS}, NULL))
        return;
    if (g_str_equal(fault, "use-after-free"))
        use_after_free();
    if (g_str_equal(fault, "overflow"))
        number++;
    if (g_str_equal(fault, "critical"))
        g_string_append(NULL, "to nothing");
    if (g_str_equal(fault, "race"))
        race(overwrite);
    if (g_str_equal(fault, "json-race"))
        race(add_member);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        const char *again[] = {argv[0], argv[1], "as a helper", NULL};
        process_spawn(&(ProcessSpec){.argv = again, .fds = (int[]){-1, -1, -1}, .fd_count = 3}, NULL);
    } else if (argc == 3 && fork() == 0) {
        commit(argv[1]);
    }
    wait(NULL);
    return 0;
}
