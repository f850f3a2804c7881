/* The author, committer and tagger of a commit or a tag. */
#include <string.h>

#include "git/repo/job/identity.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) mended = identity_mend((const char *)data, size);
    if (!mended)
        return 0;
    g_assert_null(identity_mend(mended->str, mended->len));
    /* The gate must read the message that is pushed. */
    const uint8_t *message = memmem(data, size, "\n\n", 2);
    size_t length = message ? size - (size_t)(message - data) : 0;
    g_assert_cmpmem(mended->str + mended->len - length, length, message, length);
    return 0;
}
