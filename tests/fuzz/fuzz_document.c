/* Longer text from outside: a SKILL.md, a CI log, a pull request's description, a link to the forge. */
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/excerpt.h"
#include "bot/skills/front_matter.h"
#include "git/forge/forge.h"
#include "tests/fuzz/fuzz.h"

enum { EXCERPT_LIMIT = 600 };

/* The name becomes a folder, and the description one line of the prompt. */
static void check_skill(const char *text)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *skill = front_matter_read(text, &error);
    assert_explained(skill, error);
    if (!skill)
        return;
    const char *name = json_get_text(skill, "name", "");
    const char *description = json_get_text(skill, "description", "");
    g_assert_true(*name && strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-") == strlen(name));
    g_assert_true(*description && !strpbrk(description, "\r\n"));
}

static void check_log(const char *log)
{
    g_autofree char *excerpt = log_excerpt(log, EXCERPT_LIMIT);
    assert_utf8(excerpt);
    g_autoptr(GString) kept = g_string_new(excerpt);
    g_string_replace(kept, "[…]\n", "", 0);
    g_assert_cmpuint(kept->len, <=, EXCERPT_LIMIT);
}

/* Whatever the model or a person writes, the record can be found and put right, and then it is left alone. */
static void assert_record_is_put_right(const char *present, const Description *wanted)
{
    g_autofree char *record = NULL;
    g_autofree char *again = NULL;
    g_autofree char *updated = description_update(present, wanted, &record);
    g_assert_nonnull(strstr(updated ?: present, wanted->record));
    g_autofree char *unchanged = description_update(updated ?: present, wanted, &again);
    g_assert_cmpstr(unchanged, ==, NULL);
}

static void check_description(const char *text)
{
    g_autofree char *opened = description_new(&(Description){.summary = text, .record = "Tests failed."});
    assert_record_is_put_right(opened, &(Description){.summary = text, .record = "Tests passed."});
    assert_record_is_put_right(text, &(Description){.summary = "Fixes it.", .record = "Tests passed."});

    g_autofree char *quoted = description_quote(text, "https://forge.test");
    for (const char *end = strpbrk(quoted, "\r\n"); end; end = strpbrk(end + 1, "\r\n"))
        g_assert_true(g_str_has_prefix(end, "\n> "));
}

static void check_link(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Forge) forge = forge_new(&(ForgeConfig){.url = "https://forge.test", .token = "not-a-real-token"}, NULL);
    g_auto(ForgeLink) link = {0};
    bool read = forge_parse_link(forge, text, &link, &error);
    assert_explained(read, error);
    g_assert_true(!read || (link.commit ? strstr(text, link.commit) != NULL : link.number > 0));
    g_assert_true(!link.repo || (strstr(text, link.repo) && strchr(link.repo, '/') == strrchr(link.repo, '/')));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    check_skill(text);
    check_log(text);
    check_description(text);
    check_link(text);
    return 0;
}
