#include "base/json.h"
#include "workspace/host/limit_variables.h"

static const struct {
    int64_t memory_mb, cpu_percent;
    bool has_cgroup;
    const char *variable, *value;
} rows[] = {
    {1024, 150, true, "OMP_NUM_THREADS", "2"},
    {1024, 800, true, "OMP_NUM_THREADS", NULL},
    {1024, LIMIT_NONE, true, "GOMAXPROCS", NULL},
    {1024, 100, true, "JAVA_TOOL_OPTIONS", NULL},
    {1024, 100, false, "JAVA_TOOL_OPTIONS", "-XX:MaxRAM=1024m -XX:ActiveProcessorCount=1"},
    {1024, LIMIT_NONE, false, "NODE_OPTIONS", "--max-old-space-size=512"},
    {32768, 100, false, "NODE_OPTIONS", "--require /etc/node-processors.cjs"},
    {32768, 800, false, "NODE_OPTIONS", NULL},
    {LIMIT_NONE, LIMIT_NONE, false, "JAVA_TOOL_OPTIONS", NULL},
};

static void test_variables(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Limits limits = {.memory_mb = rows[i].memory_mb, .cpu_percent = rows[i].cpu_percent};
        json_auto_t *env = limit_variables(&limits, rows[i].has_cgroup, (MachineSize){16384, 8});
        g_assert_cmpstr(json_get_text(env, rows[i].variable, NULL), ==, rows[i].value);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/limit-variables/rows", test_variables);
    return g_test_run();
}
