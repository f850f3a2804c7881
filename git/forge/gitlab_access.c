/* Who may do what on GitLab: roles, the token's scopes, protected branches and push rules. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/gitlab.h"
#include "git/forge/read.h"

static const ForgeCall CALL_USERS = {"GET", "/users", .doing = "looking an account up"};
static const ForgeCall CALL_OWN_TOKEN = {"GET", "/personal_access_tokens/self", .doing = "reading the token's scopes"};
static const ForgeCall CALL_KEYS = {"GET", "/users/{item}/keys", .doing = "reading signing keys"};
static const ForgeCall CALL_MEMBER = {"GET", GITLAB_PROJECT "/members/all/{number}",
                                      .doing = "reading a member's role"};
static const ForgeCall CALL_PROTECTED = {"GET", GITLAB_PROJECT "/protected_branches",
                                         .doing = "listing protected branches"};
static const ForgeCall CALL_PUSH_RULE = {"GET", GITLAB_PROJECT "/push_rule", .doing = "reading push rules"};

enum { GUEST = 10, PLANNER = 15, REPORTER = 20, DEVELOPER = 30 };

bool gitlab_find_user(Forge *forge, const char *login, int64_t *id, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(login, NULL, FALSE);
    g_autofree char *query = g_strconcat("username=", escaped, NULL);
    json_auto_t *users = forge_read(forge, (ForgeRequest){&CALL_USERS, .query = query}, SCOPE_METADATA, wait, error);
    const json_t *user = json_array_get(users, 0);
    *id = g_ascii_strcasecmp(json_get_text(user, "username", ""), login) == 0 ? json_get_int(user, "id", 0) : 0;
    return users != NULL;
}

/* Through a group too. It is 0 for an account that is no member, or is blocked. */
static bool read_role(Forge *forge, ForgeRepo repo, int64_t user, int64_t *level, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *member =
        forge_read(forge, (ForgeRequest){&CALL_MEMBER, .repo = repo, .number = user}, SCOPE_METADATA, wait, &cause);
    bool is_active = g_str_equal(json_get_text(member, "state", "active"), "active") &&
                     g_str_equal(json_get_text(member, "membership_state", "active"), "active");
    *level = is_active ? json_get_int(member, "access_level", 0) : 0;
    return member || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

bool gitlab_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error)
{
    int64_t user = 0, level = 0;
    bool known = gitlab_find_user(forge, login, &user, wait, error) &&
                 (!user || read_role(forge, repo, user, &level, wait, error));
    *may = level >= DEVELOPER;
    return known;
}

bool gitlab_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error)
{
    return gitlab_may_write(item.forge, item.repo, review->author, may, wait, error);
}

/* Read once, since a token's scopes and last day never change. Empty where GitLab does not describe the token. */
static json_t *own_token(Forge *forge, Wait wait, GError **error)
{
    json_t *token = forge_recall(forge, "token");
    if (token)
        return token;
    g_autoptr(GError) cause = NULL;
    token = forge_read(forge, (ForgeRequest){.call = &CALL_OWN_TOKEN}, SCOPE_METADATA, wait, &cause);
    if (error_is(cause, ERROR_NOT_FOUND) || error_is(cause, ERROR_INVALID))
        token = json_object();
    if (token)
        forge_remember(forge, "token", token);
    return token ?: or_null(fail_take(error, &cause));
}

/* It ends as its date begins, in UTC. */
bool gitlab_token_expiry(Forge *forge, int64_t *expires_s, Wait wait, GError **error)
{
    json_auto_t *token = own_token(forge, wait, error);
    g_autofree char *midnight = g_strdup_printf("%.10sT00:00:00Z", json_get_text(token, "expires_at", ""));
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(midnight, NULL);
    *expires_s = time ? g_date_time_to_unix(time) : 0;
    return token != NULL;
}

bool gitlab_check_scopes(Forge *forge, bool write, Wait wait, GError **error)
{
    json_auto_t *token = own_token(forge, wait, error);
    const json_t *scopes = json_object_get(token, "scopes");
    if (!scopes || json_array_has_text(scopes, "api"))
        return token != NULL;
    bool reads = json_array_has_text(scopes, "read_api") &&
                 (json_array_has_text(scopes, "read_repository") || json_array_has_text(scopes, "write_repository"));
    g_autofree char *listed = json_format(scopes);
    g_autofree char *held = text_one_line(listed, 300);
    return (reads && !write) ||
           fail(
               error, ERROR_PERMISSION_DENIED,
               "the token lacks the scope `api`, and has only %s" NEXT_STEP
               "Make a token with the scope `api`, and set THIMBLE_FORGE_TOKEN to it. For read-only grants, `read_api` "
               "with `read_repository` is enough.",
               held);
}

/* The project's own word on the token's role, which leaves out what comes through a shared group. */
static int64_t stated_role(const json_t *project)
{
    const json_t *permissions = json_object_get(project, "permissions");
    return MAX(json_get_int(json_object_get(permissions, "project_access"), "access_level", 0),
               json_get_int(json_object_get(permissions, "group_access"), "access_level", 0));
}

static bool check_role(Forge *forge, ForgeRepo repo, const json_t *project, bool write, Wait wait, GError **error)
{
    if (!write && !gitlab_project_is(project, "private"))
        return true;
    int64_t level = 0;
    json_auto_t *own = forge_identity(forge, wait, error);
    if (!own || !read_role(forge, repo, json_get_int(own, "id", 0), &level, wait, error))
        return false;
    level = level ?: stated_role(project);
    const char *held = level >= REPORTER  ? "the role Reporter"
                       : level >= PLANNER ? "the role Planner"
                       : level >= GUEST   ? "the role Guest"
                                          : "no role";
    const char *needed = write ? "Developer" : "Reporter";
    return level >= (write ? DEVELOPER : REPORTER) ||
           fail(error, ERROR_PERMISSION_DENIED,
                "the token's account, %s, has %s in the project, and needs the role %s" NEXT_STEP
                "Give it the role %s at %s/%s/-/project_members. A project or group token has to be made anew with it.",
                json_get_text(own, "login", ""), held, needed, needed, forge->url, repo.name);
}

bool gitlab_check_rights(Forge *forge, ForgeRepo repo, bool write, GPtrArray *problems, Wait wait, GError **error)
{
    json_auto_t *project = gitlab_known_project(forge, repo, wait, error);
    if (!project)
        return false;
    GError *found[3] = {0};
    gitlab_check_scopes(forge, write, wait, &found[0]);
    check_role(forge, repo, project, write, wait, &found[1]);
    /* Archiving switches them off too, and has its own refusal. */
    if (write && !json_get_bool(project, "merge_requests_enabled", true) && !json_get_bool(project, "archived", false))
        fail(&found[2], ERROR_PERMISSION_DENIED,
             "the project has merge requests switched off" NEXT_STEP
             "Switch them on in its settings, or grant it with --read-only.");
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        if (found[i])
            g_ptr_array_add(problems, found[i]);
    return true;
}

static void add_rule(GPtrArray *rules, ForgeRuleKind kind, const char *pattern, bool negate)
{
    ForgeRule rule = {kind, g_strdup("regex"), g_strdup(pattern), negate, .is_push_rule = true};
    g_ptr_array_add(rules, g_memdup2(&rule, sizeof rule));
}

/* The free edition has none, and only a Maintainer may read them. A push meets them all the same. */
static void add_push_rules(GPtrArray *rules, Forge *forge, ForgeRepo repo, Wait wait)
{
    static const struct {
        const char *member;
        ForgeRuleKind kind;
        bool negate;
    } patterns[] = {
        {"branch_name_regex", FORGE_RULE_BRANCH_NAME, false},
        {"commit_message_regex", FORGE_RULE_MESSAGE, false},
        {"commit_message_negative_regex", FORGE_RULE_MESSAGE, true},
        {"author_email_regex", FORGE_RULE_AUTHOR, false},
        {"author_email_regex", FORGE_RULE_COMMITTER, false},
    };
    json_auto_t *found = forge_read(forge, (ForgeRequest){&CALL_PUSH_RULE, .repo = repo}, SCOPE_METADATA, wait, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        const char *pattern = json_get_text(found, patterns[i].member, "");
        if (*pattern)
            add_rule(rules, patterns[i].kind, pattern, patterns[i].negate);
    }
    if (json_get_bool(found, "reject_unsigned_commits", false))
        add_rule(rules, FORGE_RULE_SIGNATURES, "", false);
}

/* A group's members are not looked up: GitLab has the last word. */
static bool lets_push(const json_t *protection, int64_t user, int64_t level)
{
    const json_t *entries = json_object_get(protection, "push_access_levels");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        int64_t named = json_get_int(entry, "user_id", 0), least = json_get_int(entry, "access_level", 0);
        if (!json_get_int(entry, "deploy_key_id", 0) &&
            (named ? named == user : json_get_int(entry, "group_id", 0) || (least > 0 && level >= least)))
            return true;
    }
    return false;
}

/* Of several patterns that match, the most lenient counts. */
static bool add_protection(GPtrArray *rules, Forge *forge, ForgeRepo repo, const json_t *matching, Wait wait,
                           GError **error)
{
    int64_t level = 0;
    json_auto_t *own = forge_identity(forge, wait, error);
    if (!own || !read_role(forge, repo, json_get_int(own, "id", 0), &level, wait, error))
        return false;
    for (size_t i = 0; i < json_array_size(matching); i++)
        if (lets_push(json_array_get(matching, i), json_get_int(own, "id", 0), level))
            return true;
    add_rule(rules, FORGE_RULE_PROTECTED, json_get_text(json_array_get(matching, 0), "name", ""), false);
    return true;
}

GPtrArray *gitlab_branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) rules = driver_new_rules();
    g_autoptr(GError) cause = NULL;
    json_auto_t *all = forge_read_optional_list(forge, (ForgeRequest){&CALL_PROTECTED, .repo = repo}, NULL,
                                                SCOPE_METADATA, wait, &cause);
    if (!all && !error_is(cause, ERROR_PERMISSION_DENIED) && !error_is(cause, ERROR_NOT_FOUND))
        return or_null(fail_take(error, &cause));
    json_auto_t *matching = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (g_pattern_match_simple(json_get_text(json_array_get(all, i), "name", ""), branch))
            json_array_append(matching, json_array_get(all, i));
    if (json_array_size(matching) > 0 && !add_protection(rules, forge, repo, matching, wait, error))
        return NULL;
    add_push_rules(rules, forge, repo, wait);
    return g_steal_pointer(&rules);
}

GStrv gitlab_signing_keys(Forge *forge, ForgeRepo repo G_GNUC_UNUSED, const char *login, Wait wait, GError **error)
{
    json_auto_t *list =
        forge_read_list(forge, (ForgeRequest){&CALL_KEYS, .item = login}, NULL, SCOPE_METADATA, wait, error);
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strstr(json_get_text(json_array_get(list, i), "usage_type", ""), "signing"))
            g_strv_builder_add(keys, json_get_text(json_array_get(list, i), "key", ""));
    return list ? g_strv_builder_end(keys) : NULL;
}
