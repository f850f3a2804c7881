#include "screenshots/idling.h"

#include <signal.h>

#include "base/json.h"

enum { READING_S = 3, ANSWER_S = 2 };
static const double BUSY_SHARE = 0.1;

static json_t *list_processes(DevTools *devtools)
{
    json_auto_t *reply =
        devtools_call(devtools, NULL, "SystemInfo.getProcessInfo", NULL, wait_seconds(ANSWER_S, NULL), NULL);
    return json_incref(json_object_get(reply, "processInfo"));
}

/* Chromium itself runs on, to answer us. */
static void stop_pages(const json_t *processes)
{
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        pid_t pid = (pid_t)json_get_int(process, "id", 0);
        if (pid > 1 && g_str_equal(json_get_text(process, "type", ""), "renderer"))
            kill(pid, SIGSTOP);
    }
}

static double add_up(const json_t *processes)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(processes); i++)
        seconds += json_number_value(json_object_get(json_array_get(processes, i), "cpuTime"));
    return seconds;
}

void idling_check(Idling *idling, DevTools *devtools)
{
    int64_t now_us = g_get_monotonic_time();
    idling->since_us = idling->since_us ?: now_us;
    double passed_s = (double)(now_us - idling->since_us) / G_USEC_PER_SEC;
    if (idling->is_paused || passed_s < READING_S)
        return;
    json_auto_t *processes = list_processes(devtools);
    double used_s = add_up(processes);
    bool is_busy = idling->used_s > 0 && used_s - idling->used_s > BUSY_SHARE * passed_s;
    *idling = (Idling){now_us, used_s, is_busy};
    if (is_busy)
        stop_pages(processes);
}

bool idling_end(Idling *idling, DevTools *devtools)
{
    bool was_paused = idling->is_paused;
    if (was_paused)
        devtools_signal(devtools, SIGCONT);
    *idling = (Idling){0};
    return was_paused;
}
