#include <errno.h>
#include <sys/resource.h>

#include "base/confine/confine.h"
#include "base/error.h"

bool confine_memory(size_t bytes G_GNUC_UNUSED, GError **error)
{
    /* A sanitizer reserves far more address space than it uses. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    if (setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) < 0)
        return fail_errno(error, errno, "limiting its memory");
#endif
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 || fail_errno(error, errno, "switching core dumps off");
}
