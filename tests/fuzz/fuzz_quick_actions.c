/* A description or a comment on its way to GitLab. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/quick_actions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    check_disarmed(text);
    return 0;
}
