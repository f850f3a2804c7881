#include "bot/config/sign_in.h"

#include "base/error.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/config/settings.h"

enum { TOKEN_BYTES = 24 };

static int64_t expiry(Config *config, SignInKind kind)
{
    if (kind == SIGN_IN_METRICS)
        return INT64_MAX;
    int64_t minutes = kind == SIGN_IN_LINK ? SIGN_IN_LINK_MINUTES : setting_number(config, SETTING_sign_in_hours) * 60;
    return now_ms() + minutes * 60000;
}

Secret *sign_in_issue(Store *store, Config *config, SignInKind kind, const char *person, GError **error)
{
    g_autoptr(Secret) token = text_random_hex(TOKEN_BYTES);
    return sign_ins_add(store, kind, token, person, expiry(config, kind), error) ? g_steal_pointer(&token) : NULL;
}

char *sign_in_link_start(Config *config, const char *page_url)
{
    g_autofree char *public = setting_text(config, SETTING_public_url);
    const char *base = *public ? public : page_url;
    return g_strconcat(base, g_str_has_suffix(base, "/") ? "" : "/", "#login=", NULL);
}

Secret *sign_in_link(Store *store, Config *config, const char *page_url, const char *person, GError **error)
{
    g_autoptr(Secret) token = sign_in_issue(store, config, SIGN_IN_LINK, person, error);
    g_autofree char *start = sign_in_link_start(config, page_url);
    return token ? g_strconcat(start, token, NULL) : NULL;
}

char *sign_in_person(Store *store, SignInKind kind, const char *token, GError **error)
{
    char *person = NULL;
    if (sign_ins_use(store, kind, token, &person, error) && !person)
        fail(error, ERROR_NOT_SIGNED_IN,
             kind == SIGN_IN_LINK ? "this link has been used, or has expired" : "you are not signed in");
    return person;
}
