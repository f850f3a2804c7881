/* What git and git-lfs say to git-remote-thimble. The service and the local git are played by the functions here,
 * which the linker takes in place of the real ones. */
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "bot/repos/gate.h"
#include "tests/fuzz/fuzz.h"
#include "workspace/remote/remote.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static struct {
    const char *input;
    bool admitted;
    unsigned begun;
} seen;

pid_t process_spawn(const ProcessSpec *spec, GError **error)
{
    const char *answer = g_str_equal(spec->argv[1], "ls-remote") ? "thimble::acme/shop\n" : COMMIT "\n";
    /* A name that git typed must never be taken for an option. */
    if (g_str_equal(spec->argv[1], "ls-remote"))
        g_assert_cmpstr(spec->argv[3], ==, "--");
    if (g_str_equal(spec->argv[1], "rev-parse") && g_str_equal(spec->argv[2], "--verify"))
        g_assert_cmpstr(spec->argv[3], ==, "--end-of-options");
    return spec->fds[1] < 0 || fd_write_all(spec->fds[1], answer, strlen(answer), error) ? 1 : -1;
}

bool process_wait(pid_t pid G_GNUC_UNUSED, int *status, Wait wait G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    *status = 0;
    return true;
}

static json_t *begin_push(const json_t *args, GError **error)
{
    if (json_get_bool(args, "force", false))
        g_assert_true(strstr(seen.input, "push +") || strstr(seen.input, "option cas "));
    RefFacts facts = {json_get_text(args, "ref", NULL), json_get_text(args, "commit", NULL), .default_branch = "main",
                      .prefix = "thimble/"};
    seen.admitted = gate_check_ref(&facts, error);
    seen.begun += seen.admitted;
    return seen.admitted ? json_pack("{s:s}", "transfer", "t") : NULL;
}

json_t *service_call(const char *op, json_t *args, GBytes *bytes G_GNUC_UNUSED, GBytes **reply_bytes G_GNUC_UNUSED,
                     GError **error)
{
    json_auto_t *taken = args;
    if (!taken || g_str_equal(op, "service.git.lfs"))
        return or_null(fail(error, ERROR_INVALID, "refused"));
    if (g_str_equal(op, "service.git.begin"))
        return begin_push(args, error);
    g_assert_true(seen.admitted || !g_str_equal(op, "service.git.push"));
    return json_pack("{s:s, s:{s:s}, s:[i]}", "head", "refs/heads/main", "refs", "refs/heads/main", COMMIT, "sizes", 1);
}

bool service_download(const char *transfer G_GNUC_UNUSED, int64_t offset G_GNUC_UNUSED, int64_t size G_GNUC_UNUSED,
                      int fd G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

bool service_upload(const char *transfer G_GNUC_UNUSED, int64_t *offset, int fd G_GNUC_UNUSED,
                    GError **error G_GNUC_UNUSED)
{
    g_assert_true(seen.admitted);
    ++*offset;
    return true;
}

void service_report(const GError *refusal)
{
    assert_explained(false, refusal);
}

/* The lines that the helper prints. */
static GStrv converse(const uint8_t *data, size_t size, bool for_lfs)
{
    g_autofree char *output = NULL;
    size_t length = 0;
    FILE *const standard[] = {stdin, stdout};
    stdin = fmemopen((void *)data, size, "r");
    stdout = open_memstream(&output, &length);
    g_autoptr(GError) error = NULL;
    bool served = for_lfs ? remote_serve_lfs(&error) : remote_serve_git("origin", "acme/shop", &error);
    fclose(stdin);
    fclose(stdout);
    stdin = standard[0];
    stdout = standard[1];
    assert_explained(served, error);
    return g_strsplit(output, "\n", -1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    seen = (__typeof__(seen)){.input = text};
    g_auto(GStrv) to_git = converse(data, size, false);
    unsigned confirmed = 0;
    for (char **line = to_git; *line; line++)
        confirmed += g_str_has_prefix(*line, "ok ");
    /* Git is told that a push succeeded exactly when the gate let it through. */
    g_assert_cmpuint(confirmed, ==, seen.begun);

    g_auto(GStrv) to_lfs = converse(data, size, true);
    for (char **line = to_lfs; *line && line[1]; line++) {
        json_auto_t *reply = json_parse(*line, strlen(*line), NULL);
        g_assert_true(json_is_object(reply) && !json_object_get(reply, "path"));
    }
    return 0;
}
