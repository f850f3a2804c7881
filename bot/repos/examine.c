#include "bot/repos/examine.h"

#include "bot/repos/refresh.h"
#include "bot/repos/rulesets.h"
#include "bot/repos/signing.h"
#include "git/forge/rules.h"
#include "git/repo/results.h"

void examined_clear(Examined *examined)
{
    forge_repository_free(examined->repository);
    g_clear_pointer(&examined->problems, g_ptr_array_unref);
    if (examined->notes)
        g_string_free(examined->notes, TRUE);
}

static void add_problem(Examined *out, GError **problem)
{
    if (*problem)
        g_ptr_array_add(out->problems, g_steal_pointer(problem));
}

static json_t *probe(const Source *source, bool push, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:b}", "push", push);
    json_t *result = source_run_at_known_url(source, (RepoJob){.op = "probe", .args = args},
                                             push ? FORGE_WRITE : FORGE_READ, wait, error);
    return result ?: or_null(fail_prefix(error, "git cannot %s %s", push ? "push to" : "read", source->url));
}

static bool check_push(const Source *source, const Examination *asked, const Examined *out, Wait wait, GError **error)
{
    const char *base = out->repository->default_branch;
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    g_autofree char *folder = g_strconcat(base, "/", NULL);
    if (out->repository->is_archived)
        return fail(error, ERROR_PUSH_REJECTED,
                    "the repository is archived" NEXT_STEP "Unarchive it, or grant it with --read-only.");
    if (g_str_has_prefix(prefix, folder))
        return fail(error, ERROR_CONFLICT,
                    "git cannot keep branches under `%s` beside the branch `%s`" NEXT_STEP
                    "Choose other names with `thimble config set branch_prefix PREFIX`.",
                    prefix, base);
    /* An App's permissions have said enough, unless one of them is missing. */
    if (forge_is_app(asked->forge) && (!asked->thorough || out->problems->len > 0))
        return true;
    json_auto_t *reached = probe(source, true, wait, error);
    if (!reached && error_is(*error, ERROR_PUSH_REJECTED))
        fail_next_step(error,
                       "Let Thimble's credential write to the repository's contents, or grant it with --read-only.");
    return reached != NULL;
}

static bool check_rulesets(const Source *source, Examined *out, Wait wait, GError **error)
{
    g_autoptr(Rulesets) rulesets =
        rulesets_begin(source->repos, source->forge, source->forge_repo, out->repository->default_branch, wait);
    if (!rulesets)
        return true;
    if (!rulesets_check(rulesets, NULL, out->problems, out->notes, error))
        return false;
    if (rulesets_failure(rulesets))
        g_string_append_printf(out->notes, "The rulesets are not known: %s.\n", rulesets_failure(rulesets)->message);
    /* Signing that an admin chose is of no use unless it is verified, whatever the rulesets say. */
    g_autofree char *mode = setting_text(source->repos->config, SETTING_sign_commits);
    g_autoptr(GError) unverified = NULL;
    if (out->problems->len == 0 && g_str_equal(mode, "always"))
        signing_check_verified(source->repos, source->forge, source->forge_repo, wait, &unverified);
    add_problem(out, &unverified);
    return true;
}

/* git's own refusal does not say which scope or role is missing. */
static bool explain_refusal(const Source *source, const Examination *asked, Examined *out, Wait wait, GError **error)
{
    if (forge_describes_token(asked->forge) &&
        forge_check_permissions(asked->forge, source->forge_repo, asked->write, NULL, out->problems, wait, NULL) &&
        out->problems->len > 0) {
        const GError *problem = out->problems->pdata[0];
        fail_prefix(error, "%s", problem->message);
        fail_next_step(error, "%s", error_next_step(problem));
    }
    return false;
}

bool repos_examine(Repos *repos, const Examination *asked, Examined *out, Wait wait, GError **error)
{
    *out = (Examined){forge_repository(asked->forge, asked->repo, wait, error),
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free), g_string_new(NULL)};
    const ForgeRepository *found = out->repository;
    if (!found)
        return false;
    const Source source = {
        .repos = repos, .forge = asked->forge, .forge_repo = {found->full_name, found->id}, .url = found->clone_url};
    json_auto_t *listed = probe(&source, false, wait, error);
    RemoteRefs remote;
    if (!listed)
        return explain_refusal(&source, asked, out, wait, error);
    if (!result_parse_fetch(listed, &remote, error))
        return false;
    g_autofree char *head = g_strconcat(HEADS, found->default_branch, NULL);
    g_autoptr(GError) unchecked = NULL, refusal = NULL;
    if (!forge_check_permissions(asked->forge, source.forge_repo, asked->write, json_get_text(remote.refs, head, NULL),
                                 out->problems, wait, &unchecked))
        add_problem(out, &unchecked);
    if (!asked->write)
        return true;
    if (!check_push(&source, asked, out, wait, &refusal))
        add_problem(out, &refusal);
    return check_rulesets(&source, out, wait, error);
}
