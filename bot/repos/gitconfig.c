#include "bot/repos/gitconfig.h"

#include <string.h>

#include "base/http/url.h"
#include "bot/config/connections.h"
#include "bot/repos/access.h"
#include "bot/repos/signing.h"
#include "bot/store/facts.h"
#include "workspace/protocol/layout.h"

#define HEADING "# Written by Thimble for workspace "
#define IDENTITY_FACT "forge_identity"

enum { IDENTITY_WAIT_S = 10, IDENTITY_RETRY_MS = 60000 };

static const char fixed_part[] = "[protocol \"thimble\"]\nallow = always\n"
                                 "[push]\ndefault = current\nautoSetupRemote = true\n"
                                 "[pull]\nrebase = false\n"
                                 "[init]\ndefaultBranch = main\n"
                                 "[advice]\ndetachedHead = false\n"
                                 "[lfs]\nstandalonetransferagent = thimble\nlocksverify = false\n"
                                 "concurrenttransfers = 4\nallowincompletepush = true\n"
                                 "[lfs \"customtransfer.thimble\"]\npath = git-remote-thimble\nargs = --lfs\n";

/* What comes before and after the host in the ways that people and package managers spell a forge's URLs. */
static const struct {
    const char *before, *after;
} spellings[] = {
    {"https://", "/"},     {"http://", "/"},       {"https://www.", "/"},   {"https://git@", "/"},
    {"git://", "/"},       {"git@", ":"},          {"ssh://", "/"},         {"ssh://git@", "/"},
    {"ssh://git@", ":"},   {"ssh://git@", ":22/"}, {"git+ssh://git@", "/"}, {"git+ssh://git@", ":"},
    {"git+https://", "/"},
};

static void append_value(GString *config, const char *key, const char *value)
{
    g_string_append_printf(config, "%s = \"", key);
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == '\\')
            g_string_append_c(config, '\\');
        g_string_append_c(config, g_ascii_iscntrl(*c) ? ' ' : *c);
    }
    g_string_append(config, "\"\n");
}

static char *forge_address(Repos *repos)
{
    g_autoptr(Forge) forge = repos_forge(repos, NULL);
    g_autoptr(Secret) url = forge ? NULL : connection_get(repos->connections, "THIMBLE_FORGE_URL");
    char *address = g_strdup(forge ? forge_url(forge) : url ?: forge_default_url());
    if (g_str_has_suffix(address, "/"))
        address[strlen(address) - 1] = '\0';
    return address;
}

char *gitconfig_origin(Repos *repos, const Grant *grant)
{
    g_autofree char *forge = grant->url ? NULL : forge_address(repos);
    return forge ? g_strdup_printf("%s/%s.git", forge, grant->name) : g_strdup_printf("thimble::%s.git", grant->name);
}

static void append_forge_rewrites(GString *config, Repos *repos)
{
    g_autofree char *address = forge_address(repos);
    g_autofree char *prefix = g_strconcat(address, "/", NULL);
    g_autoptr(Url) url = url_parse(address, NULL);
    g_string_append(config, "[url \"thimble::\"]\n");
    append_value(config, "insteadOf", prefix);
    for (size_t i = 0; url && i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *spelt = g_strconcat(spellings[i].before, url->host, spellings[i].after, NULL);
        append_value(config, "insteadOf", spelt);
    }
}

static void append_grant_rewrites(GString *config, Repos *repos, Grantee grantee)
{
    g_autoptr(Rules) rules = rules_get(repos->config);
    g_autoptr(GPtrArray) grants = grants_held(rules, grantee);
    for (size_t i = 0; i < grants->len; i++) {
        const GrantRule *grant = grants->pdata[i];
        const char *url = grant->url;
        if (!url)
            continue;
        g_string_append_printf(config, "[url \"thimble::%s\"]\n", grant->repo);
        append_value(config, "insteadOf", url);
        g_autofree char *as_url = url[0] == '/' ? g_strconcat("file://", url, NULL) : NULL;
        if (as_url)
            append_value(config, "insteadOf", as_url);
    }
}

void commit_identity_clear(CommitIdentity *identity)
{
    g_free(identity->name);
    g_free(identity->email);
}

static bool failed_lately(Repos *repos)
{
    HOLD(&repos->lock);
    return now_ms() - repos->identity_failed_ms < IDENTITY_RETRY_MS;
}

bool gitconfig_learn_identity(Repos *repos, Wait wait, GError **error)
{
    g_autoptr(Forge) forge = repos_forge(repos, NULL);
    if (!forge || failed_lately(repos))
        return true;
    json_auto_t *answer = forge_identity(forge, wait_within(wait, IDENTITY_WAIT_S), NULL);
    if (!wait_check(wait, error))
        return false;
    if (!answer) {
        HOLD(&repos->lock);
        repos->identity_failed_ms = now_ms();
        return true;
    }
    json_auto_t *stored = NULL;
    json_auto_t *learnt = json_pack("{s:s, s:O?, s:O?}", "forge", forge_url(forge), "name",
                                    json_object_get(answer, "name"), "email", json_object_get(answer, "email"));
    return fact_get_document(repos->store, IDENTITY_FACT, &stored, error) &&
           (json_equal(stored, learnt) || fact_set_document(repos->store, IDENTITY_FACT, learnt, error));
}

bool gitconfig_identity(Repos *repos, CommitIdentity *identity, GError **error)
{
    g_autoptr(Forge) forge = repos_forge(repos, NULL);
    json_auto_t *stored = NULL;
    if (forge && !fact_get_document(repos->store, IDENTITY_FACT, &stored, error))
        return false;
    bool is_known = stored && g_str_equal(json_get_text(stored, "forge", ""), forge_url(forge));
    const json_t *known = is_known ? stored : NULL;
    *identity = (CommitIdentity){.name = g_strdup(json_get_text(known, "name", "Thimble")),
                                 .email = g_strdup(json_get_text(known, "email", "thimble@localhost")),
                                 .is_provisional = forge && !is_known};
    return true;
}

static char *trailer_part(const char *text)
{
    g_autofree char *plain = g_strdelimit(g_strdup(text), "<>", ' ');
    return text_one_line(plain, 200);
}

/* A forge links a co-author by address, so someone without one is named under another word. */
char *gitconfig_credit(const Principal *person)
{
    g_autofree char *name = trailer_part(text_is_empty(person->name) ? person->id : person->name);
    g_autofree char *email = trailer_part(person->email ?: "");
    return *email ? g_strdup_printf("Co-authored-by: %s <%s>", name, email) : g_strdup_printf("Requested-by: %s", name);
}

/* Until the forge has said who Thimble is, a disk keeps the identity that it has. */
static void append_identity(GString *config, const CommitIdentity *identity, const char *present)
{
    const char *start = identity->is_provisional ? strstr(present, "\n[user]\n") : NULL;
    const char *end = start ? strstr(start, "\n[thimble]\n") : NULL;
    if (end) {
        g_string_append_len(config, start + 1, end - start);
        return;
    }
    g_string_append(config, "[user]\n");
    append_value(config, "name", identity->name);
    append_value(config, "email", identity->email);
}

/* Only checkouts sign: a repository that a test suite makes has its own committers. */
static bool append_signing(GString *config, Repos *repos, const Context *context, char **signing, GError **error)
{
    g_autofree char *email = NULL;
    if (context->workspace->owner == OWNER_THREAD && context->thread && !signing_committer(repos, &email, error))
        return false;
    if (!email || !access_check_push(repos, context->thread, NULL))
        return true;
    /* So that this text changes whenever the other does. */
    append_value(config, "committer", email);
    g_string_append(config, "[includeIf \"gitdir:" WORKSPACE_ROOT "/*/.git\"]\npath = " GITCONFIG_SIGNING "\n");
    GString *text = g_string_new("[thimble]\nsigns = true\n[commit]\ngpgSign = true\n[user]\nsigningKey = thimble\n"
                                 "[gpg]\nformat = ssh\n[gpg \"ssh\"]\nprogram = git-remote-thimble\n[committer]\n");
    append_value(text, "email", email);
    *signing = g_string_free(text, FALSE);
    return true;
}

bool gitconfig_is_for(const char *text, const WorkspaceRef *workspace)
{
    return g_str_has_prefix(text, HEADING) && g_str_has_prefix(text + strlen(HEADING), workspace->name);
}

char *gitconfig_text(Repos *repos, const Context *context, const char *present, char **signing, GError **error)
{
    g_auto(CommitIdentity) identity = {0};
    if (!gitconfig_identity(repos, &identity, error))
        return NULL;
    g_autoptr(GString) config = g_string_new(NULL);
    g_autofree char *trailer = gitconfig_credit(&context->principal);
    g_string_append_printf(config, HEADING "%s\n%s", context->workspace->name, fixed_part);
    append_identity(config, &identity, present);
    g_string_append(config, "[thimble]\n");
    append_value(config, "credit", trailer);
    if (!append_signing(config, repos, context, signing, error))
        return NULL;
    append_forge_rewrites(config, repos);
    append_grant_rewrites(config, repos, context_grantee(context));
    return g_string_free(g_steal_pointer(&config), FALSE);
}
