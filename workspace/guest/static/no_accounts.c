/* Part of every static program. GLib refers to the account database, which a static glibc serves by loading the root
 * folder's NSS modules: they may belong to another libc, and the linker rightly warns. Nothing of ours asks for an
 * account, so these stand in for glibc's and find none. */
#include <pwd.h>
#include <stddef.h>

#define UNUSED __attribute__((unused))

struct passwd *getpwuid(uid_t uid UNUSED)
{
    return NULL;
}

int getpwuid_r(uid_t uid UNUSED, struct passwd *resultbuf UNUSED, char *buffer UNUSED, size_t buflen UNUSED,
               struct passwd **result)
{
    *result = NULL;
    return 0;
}

int getpwnam_r(const char *name UNUSED, struct passwd *resultbuf UNUSED, char *buffer UNUSED, size_t buflen UNUSED,
               struct passwd **result)
{
    *result = NULL;
    return 0;
}
