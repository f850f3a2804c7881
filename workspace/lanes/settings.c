#include "workspace/lanes/settings.h"

#include <string.h>

#include "base/embed.h"
#include "base/http/url.h"
#include "clients.sh.h"

extern const EmbeddedFile lanes_files[];

/* One lane's registries. Their addresses and scopes have been checked, and need no escaping. */
typedef struct {
    const Registry *main; /* or NULL */
    GPtrArray *scoped;
    GPtrArray *all;
} Sources;

/* Appends the pattern with the registry's @URL@, @HOST@ and @SCOPE@, unless it is NULL. */
static void add(GString *text, const Registry *registry, const char *pattern)
{
    if (!registry)
        return;
    g_autoptr(Url) url = url_parse(registry->url, NULL);
    g_autoptr(GString) filled = g_string_new(pattern);
    g_string_replace(filled, "@HOST@", url->host, 0);
    g_string_replace(filled, "@SCOPE@", registry->scope ? registry->scope + (*registry->scope == '@') : "mirror", 0);
    g_string_replace(filled, "@URL@", registry->url, 0);
    g_string_append(text, filled->str);
}

/* The heading stands before the first, if there is any. */
static void add_each(GString *text, const char *heading, const GPtrArray *registries, const char *pattern)
{
    for (guint i = 0; i < registries->len; i++) {
        g_string_append(text, i ? "" : heading);
        add(text, registries->pdata[i], pattern);
    }
}

static GPtrArray *without_tls(const Sources *sources)
{
    GPtrArray *plain = g_ptr_array_new();
    for (guint i = 0; i < sources->all->len; i++)
        if (g_str_has_prefix(((const Registry *)sources->all->pdata[i])->url, "http:"))
            g_ptr_array_add(plain, sources->all->pdata[i]);
    return plain;
}

/* Without a token, `npm publish` would ask for a login, which no workspace can use, and not get the gateway's refusal.
 * npm looks for it under the address's last folder. */
static void add_npm_placeholder(GString *text, const Registry *registry)
{
    const char *place = strstr(registry->url, "//");
    if (!registry->login || !place)
        return;
    const char *end = strrchr(place + 2, '/') ?: strchr(place, '\0');
    g_string_append_printf(text, "%.*s/:_authToken=none\n", (int)(end - place), place);
}

static void write_npm(GString *text, const Sources *sources)
{
    add(text, sources->main, "registry=@URL@\n");
    add_each(text, "", sources->scoped, "@@SCOPE@:registry=@URL@\n");
    for (guint i = 0; i < sources->all->len; i++)
        add_npm_placeholder(text, sources->all->pdata[i]);
}

static void write_yarn(GString *text, const Sources *sources)
{
    g_autoptr(GPtrArray) plain = without_tls(sources);
    add(text, sources->main, "npmRegistryServer: \"@URL@\"\n");
    add_each(text, "npmScopes:\n", sources->scoped, "  \"@SCOPE@\":\n    npmRegistryServer: \"@URL@\"\n");
    add_each(text, "unsafeHttpWhitelist:\n", plain, "  - \"@HOST@\"\n");
}

static void write_pip(GString *text, const Sources *sources)
{
    g_autoptr(GPtrArray) plain = without_tls(sources);
    g_string_append(text, "[global]\n");
    add(text, sources->main, "index-url = @URL@\n");
    add_each(text, "extra-index-url =\n", sources->scoped, "    @URL@\n");
    add_each(text, "trusted-host =\n", plain, "    @HOST@\n");
}

static void write_uv(GString *text, const Sources *sources)
{
    add_each(text, "", sources->scoped, "[[index]]\nname = \"@SCOPE@\"\nurl = \"@URL@\"\n");
    add(text, sources->main, "[[index]]\nurl = \"@URL@\"\ndefault = true\n");
}

/* The public checksum database does not know a private module, and should not learn its name. */
static void write_go(GString *text, const Sources *sources)
{
    g_string_append(text, "GOPROXY=");
    add_each(text, "", sources->scoped, "@URL@,");
    add(text, sources->main, "@URL@,");
    g_string_append(text, "direct\n");
    if (sources->main && (sources->main->name || sources->main->login))
        g_string_append(text, "GONOSUMDB=*\n");
    else
        add_each(text, "GONOSUMDB=", sources->scoped, "@SCOPE@,");
}

/* Cargo will not ask a registry that wants a token unless it has one. The gateway puts the real one in its place. */
static void write_cargo(GString *text, const Sources *sources)
{
    add(text, sources->main, "[source.crates-io]\nreplace-with = \"@SCOPE@\"\n");
    add_each(
        text, "", sources->all,
        "[registries.@SCOPE@]\nindex = \"sparse+@URL@\"\ncredential-provider = \"cargo:token\"\ntoken = \"none\"\n");
}

/* A mirror of its own keeps Maven from blocking a repository without TLS. */
static void write_maven(GString *text, const Sources *sources)
{
    g_string_append(text, "<settings><mirrors>\n");
    add(text, sources->main, "  <mirror><id>mirror</id><mirrorOf>central</mirrorOf><url>@URL@</url></mirror>\n");
    add_each(text, "", sources->scoped,
             "  <mirror><id>@SCOPE@</id><mirrorOf>@SCOPE@</mirrorOf><url>@URL@</url></mirror>\n");
    g_string_append(text, "</mirrors><profiles>\n");
    add_each(text, "", sources->scoped,
             "  <profile><id>@SCOPE@</id><activation><activeByDefault>true</activeByDefault></activation>\n"
             "    <repositories><repository><id>@SCOPE@</id><url>@URL@</url></repository></repositories></profile>\n");
    g_string_append(text, "</profiles></settings>\n");
}

static void write_gradle(GString *text, const Sources *sources)
{
    add(text, sources->main, embedded_find(lanes_files, "mirror.gradle")->data);
}

/* Telling the registry what was installed would be an upload. */
static void write_composer(GString *text, const Sources *sources)
{
    g_autoptr(GPtrArray) plain = without_tls(sources);
    g_string_append_printf(text,
                           "{\"config\": {\"notify-on-install\": false, \"secure-http\": %s}, \"repositories\": {\n",
                           plain->len ? "false" : "true");
    add_each(text, "", sources->scoped, "\"@SCOPE@\": {\"type\": \"composer\", \"url\": \"@URL@\"},");
    add(text, sources->main, "\"packagist\": {\"type\": \"composer\", \"url\": \"@URL@\"},");
    g_string_append(g_string_truncate(text, text->len - 1), "}}\n");
}

static void write_gem(GString *text, const Sources *sources)
{
    add(text, sources->main, ":sources:\n- \"@URL@\"\n");
}

/* This takes the place of every source in a Gemfile, so it must not be there when some are registries of their own. */
static void write_bundler(GString *text, const Sources *sources)
{
    add(text, sources->scoped->len ? NULL : sources->main, "---\nBUNDLE_MIRROR__ALL: \"@URL@\"\n");
}

static const struct {
    const char *lane, *file;
    void (*write)(GString *text, const Sources *sources);
} files[] = {
    {"npm", ".npmrc", write_npm},
    {"npm", ".config/.npmrc", write_npm}, /* Bun looks only here once XDG_CONFIG_HOME is set */
    {"npm", ".yarnrc.yml", write_yarn},
    {"pip", ".config/pip/pip.conf", write_pip},
    {"pip", ".config/uv/uv.toml", write_uv},
    {"go", ".config/go/env", write_go},
    {"cargo", ".cargo/config.toml", write_cargo},
    {"maven", ".m2/settings.xml", write_maven},
    {"maven", ".gradle/init.d/mirror.gradle", write_gradle},
    {"composer", ".config/composer/config.json", write_composer},
    {"rubygems", ".gemrc", write_gem},
    {"rubygems", ".bundle/config", write_bundler},
};

static bool is_replaced(const GArray *registries, guint index)
{
    const Registry *registry = registry_at(registries, index);
    for (guint i = index + 1; i < registries->len; i++)
        if (g_str_equal(registry_at(registries, i)->lane, registry->lane) &&
            g_strcmp0(registry_at(registries, i)->scope, registry->scope) == 0)
            return true;
    return false;
}

json_t *client_settings(const GArray *registries)
{
    json_t *settings = json_object();
    for (size_t row = 0; row < G_N_ELEMENTS(files); row++) {
        g_autoptr(GPtrArray) scoped = g_ptr_array_new(), all = g_ptr_array_new();
        Sources sources = {NULL, scoped, all};
        for (guint i = 0; i < registries->len; i++) {
            Registry *registry = registry_at(registries, i);
            if (!g_str_equal(registry->lane, files[row].lane) || is_replaced(registries, i))
                continue;
            g_ptr_array_add(all, registry);
            if (registry->scope)
                g_ptr_array_add(scoped, registry);
            else
                sources.main = registry;
        }
        g_autoptr(GString) text = g_string_new(NULL);
        if (all->len)
            files[row].write(text, &sources);
        json_object_set_new(settings, files[row].file, json_string(text->str));
    }
    return settings;
}

json_t *client_settings_command(const GArray *registries)
{
    json_auto_t *settings = client_settings(registries);
    json_t *args = json_array(), *text;
    const char *file;
    json_object_foreach (settings, file, text) {
        json_array_append_new(args, json_string(file));
        json_array_append(args, text);
    }
    return json_pack("{s:s, s:o}", "script", SH_WRITE_SETTINGS, "args", args);
}
