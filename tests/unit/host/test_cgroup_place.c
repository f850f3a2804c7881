#include <glib.h>

#include "workspace/host/cgroup_place.h"

#define UNIFIED "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define LEGACY \
    "31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" \
    "32 25 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" \
    "33 25 0:29 /box/one /sys/fs/cgroup/my\\040memory rw - cgroup cgroup rw,memory\n"

typedef struct {
    const char *name, *memberships, *mounts, *controller, *place;
} Case;

static const Case cases[] = {
    {"/place/systemd-service", "0::/system.slice/t.service\n", UNIFIED, NULL, "/sys/fs/cgroup/system.slice/t.service"},
    {"/place/namespace-root", "0::/\n", UNIFIED, NULL, "/sys/fs/cgroup"},
    {"/place/colon-in-name", "0::/a:b\n", UNIFIED, NULL, "/sys/fs/cgroup/a:b"},
    {"/place/outside-the-namespace", "0::/../other\n", UNIFIED, NULL, NULL},
    {"/place/no-legacy-controller", "0::/\n", UNIFIED, "memory", NULL},
    {"/place/shared-mount", "3:cpuset:/x\n2:cpu,cpuacct:/a\n", LEGACY, "cpu", "/sys/fs/cgroup/cpu,cpuacct/a"},
    {"/place/mount-of-a-subtree", "4:memory:/box/one/a\n", LEGACY, "memory", "/sys/fs/cgroup/my memory/a"},
    {"/place/beside-the-subtree", "4:memory:/box/oneself\n", LEGACY, "memory", NULL},
    {"/place/unified-not-mounted", "0::/\n", LEGACY, NULL, NULL},
    {"/place/unreadable", "", "", NULL, NULL},
};

static void test_place(const void *data)
{
    const Case *row = data;
    g_autofree char *place = cgroup_place(row->memberships, row->mounts, row->controller);
    g_assert_cmpstr(place, ==, row->place);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_place);
    return g_test_run();
}
