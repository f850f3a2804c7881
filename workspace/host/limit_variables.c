#include "workspace/host/limit_variables.h"

#include <inttypes.h>
#include <unistd.h>

#include "workspace/sandbox/kit.h"

/* Their programs read no control group. The first also sets what `nproc` prints. */
static const char *const processor_variables[] = {"OMP_NUM_THREADS", "PYTHON_CPU_COUNT", "GOMAXPROCS"};

MachineSize machine_size(void)
{
    return (MachineSize){sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB, sysconf(_SC_NPROCESSORS_ONLN)};
}

json_t *limit_variables(const Limits *limits, bool has_cgroup, MachineSize machine)
{
    json_t *env = json_object();
    int64_t processors = limits->cpu_percent == LIMIT_NONE ? machine.processors
                                                           : MIN((limits->cpu_percent + 99) / 100, machine.processors);
    for (size_t i = 0; processors < machine.processors && i < G_N_ELEMENTS(processor_variables); i++)
        json_object_set_new(env, processor_variables[i], json_sprintf("%" PRId64, processors));
    const char *preload = processors < machine.processors ? "--require /etc/" ETC_NODE_PROCESSORS : "";
    if (*preload)
        json_object_set_new(env, "NODE_OPTIONS", json_string(preload));
    /* Java announces its variable on standard error, which can upset a test, so it is the last resort. */
    if (has_cgroup || limits->memory_mb == LIMIT_NONE || limits->memory_mb >= machine.memory_mb)
        return env;
    json_object_set_new(
        env, "JAVA_TOOL_OPTIONS",
        json_sprintf("-XX:MaxRAM=%" PRId64 "m -XX:ActiveProcessorCount=%" PRId64, limits->memory_mb, processors));
    json_object_set_new(
        env, "NODE_OPTIONS",
        json_sprintf("--max-old-space-size=%" PRId64 "%s%s", limits->memory_mb / 2, *preload ? " " : "", preload));
    return env;
}
