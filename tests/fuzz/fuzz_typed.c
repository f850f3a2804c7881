/* Short things that people type: direct commands, version ranges, branch names, keys and stubs' patterns. */
#include <git2.h>

#include "base/versions.h"
#include "bot/agent/commands.h"
#include "git/repo/repo.h"
#include "screenshots/address.h"
#include "screenshots/keys.h"
#include "tests/fuzz/fuzz.h"

static void check_command(const char *text)
{
    const DirectCommand *command = NULL;
    g_autofree char *argument = NULL;
    if (!command_parse(text, &command, &argument)) {
        g_assert_true(!command && !argument);
        return;
    }
    assert_utf8(argument);
    g_assert_nonnull(strstr(text, argument));
    /* Plain words never run a tool. */
    g_assert_true(strchr(text, '!') || (command && command->bare && !command->tool));
    g_autofree char *straight = command_straighten(argument);
    assert_utf8(straight);
    if (g_str_is_ascii(argument))
        g_assert_cmpstr(straight, ==, argument);
}

static void check_range(const char *range)
{
    g_autofree char *wider = g_strconcat("<1 ||", range, NULL);
    if (version_satisfies("20.11.1", range))
        g_assert_true(version_satisfies("20.11.1", wider));
    g_assert_cmpint(version_compare(range, "20.11.1"), ==, -version_compare("20.11.1", range));
    g_autofree char *series = version_series(range, 2);
    g_assert_true(!series || version_satisfies(range, series));
}

/* A name that the gate accepts means one branch to libgit2 too, never a pattern or a second refspec. */
static void check_branch(const char *name)
{
    g_autofree char *ref = g_strconcat("refs/heads/", name, NULL);
    int valid = 0;
    if (repo_is_ref_name(ref))
        g_assert_true(git_reference_name_is_valid(&valid, ref) == 0 && valid);
}

static void check_browser_text(const char *text)
{
    Chord chord;
    if (chord_parse(text, &chord, NULL))
        assert_utf8(chord.keys[chord.count - 1].key);
    g_autofree char *url = g_strconcat("http://localhost:81/", text, NULL);
    g_assert_cmpint(address_local_port(url), ==, 81);
    g_assert_true(strchr(text, '#') || address_matches(url, url));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int started;
    started = started ?: git_libgit2_init();
    g_autofree char *text = text_from_bytes(data, size);
    check_command(text);
    check_range(text);
    check_branch(text);
    check_browser_text(text);
    return 0;
}
