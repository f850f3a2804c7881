#include "git/forge/forge.h"

#include <string.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "git/forge/driver.h"
#include "git/forge/read.h"

/* The first is the default. */
static const ForgeDriver *const drivers[] = {&github_driver, &gitea_driver, &gitlab_driver};

/* Gitea's and GitLab's titles hold 255 characters, the draft mark included. */
enum { MAX_TITLE = 250, MAX_MARKED_TITLE = 255, MAX_BODY = 65536 };

/* Without trailing slashes. */
static char *read_address(const char *variable, const char *text, GError **error)
{
    g_autoptr(Url) url = url_parse_safe(text, error);
    if (url && (url->has_login || !g_str_has_prefix(url->scheme, "http") || strpbrk(text, "?#")))
        fail(error, ERROR_INVALID, "it must be an https:// address with no login or query");
    else if (url) {
        size_t length = strlen(text);
        while (text[length - 1] == '/')
            length--;
        return g_strndup(text, length);
    }
    return or_null(fail_prefix(error, "%s", variable));
}

/* Never guesses the public server for another server's API: git would carry that server's token there. */
static char *derive_url(const Forge *forge, GError **error)
{
    const ForgeDriver *driver = forge->driver;
    const char *suffix = driver->api_path;
    if (driver->public_url && (!forge->api_url || g_str_equal(forge->api_url, driver->public_api_url)))
        return g_strdup(driver->public_url);
    if (forge->api_url && g_str_has_suffix(forge->api_url, suffix))
        return g_strndup(forge->api_url, strlen(forge->api_url) - strlen(suffix));
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "THIMBLE_FORGE_URL is not set" NEXT_STEP "Set it to the address at which people open %s.",
                        forge->driver->title));
}

static bool set_addresses(Forge *forge, const ForgeConfig *config, GError **error)
{
    if (!text_is_empty(config->api_url)) {
        forge->api_url = read_address("THIMBLE_FORGE_API_URL", config->api_url, error);
        if (!forge->api_url)
            return false;
    }
    forge->url =
        text_is_empty(config->url) ? derive_url(forge, error) : read_address("THIMBLE_FORGE_URL", config->url, error);
    if (forge->url && !forge->api_url)
        forge->api_url = forge->driver->default_api_url(forge);
    return forge->url != NULL;
}

static const ForgeDriver *find_driver(const char *kind, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
        if (text_is_empty(kind) || g_ascii_strcasecmp(kind, drivers[i]->name) == 0)
            return drivers[i];
        g_string_append_printf(names, "%s%s",
                               !i                              ? ""
                               : i + 1 < G_N_ELEMENTS(drivers) ? ", "
                                                               : " or ",
                               drivers[i]->name);
    }
    return or_null(fail(error, ERROR_INVALID, "THIMBLE_FORGE must be %s", names->str));
}

Forge *forge_new(const ForgeConfig *config, GError **error)
{
    const ForgeDriver *driver = find_driver(config->kind, error);
    if (!driver)
        return NULL;
    g_autoptr(Forge) forge = g_new0(Forge, 1);
    g_atomic_ref_count_init(&forge->references);
    pthread_mutex_init(&forge->lock, NULL);
    forge->cache = forge_cache_new();
    forge->driver = driver;
    if (!set_addresses(forge, config, error) || !driver->set_credential(forge, config, error))
        return NULL;
    return g_steal_pointer(&forge);
}

void forge_set_dialect(const ForgeConfig *config)
{
    Forge forge = {.driver = find_driver(config->kind, NULL)};
    bool nests = forge.driver && forge.driver->has_nested_groups && set_addresses(&forge, config, NULL);
    dialect_set((Dialect){forge.driver && forge.driver->has_merge_requests, nests ? forge.url : NULL});
    g_free(forge.url);
    g_free(forge.api_url);
}

Forge *forge_ref(Forge *forge)
{
    g_atomic_ref_count_inc(&forge->references);
    return forge;
}

void forge_unref(Forge *forge)
{
    if (!forge || !g_atomic_ref_count_dec(&forge->references))
        return;
    if (forge->driver->clear)
        forge->driver->clear(forge);
    forge_cache_free(forge->cache);
    secret_free(forge->token);
    json_decref(forge->identity);
    pthread_mutex_destroy(&forge->lock);
    g_free(forge->url);
    g_free(forge->api_url);
    g_free(forge);
}

const char *forge_url(const Forge *forge)
{
    return forge->url;
}

bool forge_has_nested_groups(const Forge *forge)
{
    return forge->driver->has_nested_groups;
}

const char *forge_default_url(void)
{
    return drivers[0]->public_url;
}

const char *const *forge_template_paths(const Forge *forge)
{
    return forge->driver->template_paths;
}

char *forge_pull_template(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    return forge->driver->pull_template ? forge->driver->pull_template(forge, repo, wait, error) : g_strdup("");
}

char *forge_stored_text(const Forge *forge, const char *text)
{
    return forge->driver->stored_text ? forge->driver->stored_text(text) : g_strdup(text);
}

static json_t *cached_identity(Forge *forge)
{
    HOLD(&forge->lock);
    return json_deep_copy(forge->identity);
}

json_t *forge_identity(Forge *forge, Wait wait, GError **error)
{
    json_t *identity = cached_identity(forge);
    if (identity)
        return identity;
    bool cacheable = false;
    identity = forge->driver->identity(forge, &cacheable, wait, error);
    HOLD(&forge->lock);
    if (!forge->identity && cacheable)
        forge->identity = json_deep_copy(identity);
    return identity;
}

static bool check_length(const char *what, const char *text, long most, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    long length = g_utf8_strlen(valid, -1);
    return length <= most ||
           fail(error, ERROR_TOO_LARGE, "a pull request's %s holds at most %ld characters, and this one has %ld", what,
                most, length);
}

ForgeOpenedPull *forge_open_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    if (text_is_empty(pull->title))
        return or_null(fail(error, ERROR_INVALID, "a pull request needs a title"));
    long most = MIN(MAX_TITLE, MAX_MARKED_TITLE - (long)strlen(forge->driver->draft_prefix ?: ""));
    if (!check_length("title", pull->title, most, error) || !check_length("body", pull->body, MAX_BODY, error))
        return NULL;
    ForgeOpenedPull *result = NULL;
    if (!forge->driver->find_pull(forge, repo, pull->head, &result, wait, error) || result)
        return result;

    g_autoptr(GError) refusal = NULL;
    result = forge->driver->create_pull(forge, repo, pull, wait, &refusal);
    /* Another request may have won the race, or ours took effect and its answer was lost. */
    if (!result && !error_is(refusal, ERROR_RATE_LIMITED))
        forge->driver->find_pull(forge, repo, pull->head, &result, wait, NULL);
    return result ? result : or_null(fail_take(error, &refusal));
}

ForgePullRequest *forge_pull(ForgeItem item, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ForgePullRequest *pull = item.forge->driver->pull(item, wait, &cause);
    if (!error_is(cause, ERROR_NOT_FOUND))
        return pull ? pull : or_null(fail_take(error, &cause));
    g_autoptr(ForgeRepository) repository = forge_repository(item.forge, item.repo, wait, error);
    if (!repository)
        return NULL;
    if (g_ascii_strcasecmp(repository->full_name, item.repo.name) == 0)
        return or_null(fail_take(error, &cause));
    item.repo.name = repository->full_name;
    return item.forge->driver->pull(item, wait, error);
}

static bool match_link(const char *pattern, const char *text, ForgeLinkForm form, ForgeLink *link)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return false;
    g_autofree char *repo = g_match_info_fetch(match, 1);
    g_autofree char *value = g_match_info_fetch(match, 2);
    *link = (ForgeLink){.kind = form.kind, .repo = *repo ? g_steal_pointer(&repo) : NULL, .is_pull = form.is_pull};
    if (form.kind == FORGE_LINK_COMMIT)
        link->commit = g_steal_pointer(&value);
    else
        link->number = g_ascii_strtoll(value, NULL, 10);
    return true;
}

bool forge_parse_link(const Forge *forge, const char *text, ForgeLink *link, GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdelimit(g_strdup(text), "<>", ' '));
    char sign = forge->driver->has_merge_requests && strchr(typed, '!') ? '!' : '#';
    g_autofree char *short_form =
        g_strdup_printf("\\A(?:(%s)%c|%c?)" FORGE_NUMBER_PATTERN "\\z", forge->driver->name_pattern, sign, sign);
    if (match_link(short_form, typed, (ForgeLinkForm){.kind = FORGE_LINK_NUMBER, .is_pull = sign == '!'}, link))
        return true;
    bool on_forge = g_ascii_strncasecmp(typed, forge->url, strlen(forge->url)) == 0;
    for (const ForgeLinkForm *form = forge->driver->links; on_forge && form->pattern; form++) {
        g_autofree char *pattern = g_strconcat("\\A", form->pattern, "(?:[/?#]\\S*)?\\z", NULL);
        if (match_link(pattern, typed + strlen(forge->url), *form, link))
            return true;
    }
    return fail(error, ERROR_INVALID,
                "'%.200s' is not an issue, a pull request or a CI run on %s" NEXT_STEP
                "Give the link to an issue or a pull request there, or OWNER/NAME#NUMBER%s.",
                typed, forge->url, forge->driver->has_merge_requests ? " or !NUMBER" : "");
}

void forge_link_clear(ForgeLink *link)
{
    g_free(link->repo);
    g_free(link->commit);
}

ForgeRepository *forge_repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    return forge->driver->repository(forge, repo, wait, error);
}

Secret *forge_git_token(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error)
{
    return forge->driver->git_token(forge, repo, access, fresh, wait, error);
}

bool forge_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return item.forge->driver->set_pull_body(item, body, wait, error);
}

const char *forge_pull_title(const Forge *forge, const ForgePullRequest *pull)
{
    const char *mark = forge->driver->draft_prefix, *title = pull->issue->title;
    return mark && g_str_has_prefix(title, mark) ? title + strlen(mark) : title;
}

bool forge_set_pull_title(ForgeItem item, const ForgePullRequest *pull, const char *title, Wait wait, GError **error)
{
    const char *present = pull->issue->title;
    g_autofree char *marked =
        g_strdup_printf("%.*s%s", (int)(forge_pull_title(item.forge, pull) - present), present, title);
    return item.forge->driver->set_pull_title(item, marked, wait, error);
}

bool forge_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error)
{
    return item.forge->driver->request_review(item, reviewer, wait, error);
}

bool forge_mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error)
{
    return item.forge->driver->mark_ready(item, pull, wait, error);
}

GPtrArray *forge_pull_files(ForgeItem item, Wait wait, GError **error)
{
    return item.forge->driver->pull_files(item, wait, error);
}

GPtrArray *forge_reviews(ForgeItem item, Wait wait, GError **error)
{
    return item.forge->driver->reviews(item, wait, error);
}

GPtrArray *forge_review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error)
{
    return item.forge->driver->review_comments(item, review, wait, error);
}

bool forge_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error)
{
    return item.forge->driver->reviewer_may_write(item, review, may, wait, error);
}

bool forge_post_review(ForgeItem item, const ForgePullRequest *pull, const ForgeNewReview *review, Wait wait,
                       GError **error)
{
    return item.forge->driver->post_review(item, pull, review, wait, error);
}

ForgeBranch *forge_branch(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error)
{
    return forge->driver->branch(forge, repo, name, wait, error);
}

GPtrArray *forge_branches(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    return forge->driver->branches(forge, repo, wait, error);
}

GPtrArray *forge_branch_pulls(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    GPtrArray *pulls = forge->driver->branch_pulls(forge, repo, branch, wait, error);
    for (guint i = pulls ? pulls->len : 0; i-- > 0;) {
        const ForgePullRequest *pull = pulls->pdata[i];
        if (!g_str_equal(pull->base, branch) && (pull->from_fork || !g_str_equal(pull->head, branch)))
            g_ptr_array_remove_index(pulls, i);
    }
    return pulls;
}

ForgeIssue *forge_issue(ForgeItem item, Wait wait, GError **error)
{
    return item.forge->driver->issue(item, wait, error);
}

GPtrArray *forge_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error)
{
    return forge->driver->issues(forge, repo, state, count, wait, error);
}

GPtrArray *forge_comments(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    return item.forge->driver->comments(item, is_pull, wait, error);
}

bool forge_add_comment(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return item.forge->driver->add_comment(item, body, wait, error);
}

GPtrArray *forge_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error)
{
    return forge->driver->activity(forge, repo, cursor, wait, error);
}

GPtrArray *forge_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    return item.forge->driver->remarks(item, is_pull, wait, error);
}

bool forge_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error)
{
    return item.forge->driver->answer(item, is_pull, discussion, body, wait, error);
}

bool forge_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error)
{
    *may = false;
    return forge->driver->may_write(forge, repo, login, may, wait, error);
}

GPtrArray *forge_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                        GError **error)
{
    return forge->driver->checks(forge, repo, commit, unreadable, wait, error);
}

GPtrArray *forge_pull_checks(ForgeItem item, const char *commit, GError **unreadable, Wait wait, GError **error)
{
    return item.forge->driver->pull_checks ? item.forge->driver->pull_checks(item, commit, unreadable, wait, error)
                                           : forge_checks(item.forge, item.repo, commit, unreadable, wait, error);
}

bool forge_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error)
{
    return forge->driver->set_status(forge, repo, status, wait, error);
}

GPtrArray *forge_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error)
{
    return forge->driver->run_checks(forge, repo, run, wait, error);
}

char *forge_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error)
{
    return forge->driver->check_log(forge, repo, check, wait, error);
}
