/* A comment on the forge, as a request and as an answer. */
#include "bot/triggers/mentions/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    g_autofree char *request = mention_request(text, "helper[bot]");
    if (request)
        assert_utf8(request);
    const char *const said[] = {text, NULL};
    g_autofree char *kept = mention_leave_out(text, said, said);
    g_assert_cmpstr(kept, ==, text);
    g_autofree char *cut = mention_leave_out(text, said, said + 1);
    assert_utf8(cut);
    return 0;
}
