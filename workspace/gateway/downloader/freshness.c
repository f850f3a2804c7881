#include "workspace/gateway/downloader/freshness.h"

#include <curl/curl.h>
#include <string.h>

#include "base/json.h"
#include "workspace/gateway/downloader/headers.h"

/* Each has the version in its name. A query may select anything, so none has one. */
static const char artifact_pattern[] =
    "(?:/-/(?:[^?]*/)?[^/?]*\\d+\\.\\d+\\.\\d+[^/?]*\\.tgz"                                     /* npm */
    "|/[^/?]+-\\d[^/?-]*(?:-[^/?-]+){3,4}\\.whl(?:\\.metadata)?"                                /* a wheel */
    "|/(?:packages|files)/(?:[^?]*/)?[^/?]+-\\d+\\.[\\w.]+\\.(?:tar\\.gz|zip)"                  /* Python's sources */
    "|/@v/v\\d+\\.\\d+\\.\\d+[^/?]*\\.(?:zip|mod)"                                              /* Go */
    "|/[^/?]+/\\d+\\.\\d+\\.\\d+[^/?]*/download|-\\d+\\.\\d+\\.\\d+[^/?]*\\.crate"              /* Cargo */
    "|/([^/?]+)/(\\d(?:(?!SNAPSHOT)[^/?])*)/\\1-\\2[^/?]*\\.(?:jar|pom|aar|module)(?:\\.sha1)?" /* Maven */
    "|/[^/?]+-\\d[^/?-]*-[^/?-]+\\.conda"
    ")$";

char *freshness_key(const Origin *origin, const Download *download)
{
    if (download->post || download->head_only || headers_get(download->conditions, "range"))
        return NULL;
    const AllowedHost *allowed = &origin->allowed;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d\n%s\n%u\n%s\n%s\n%s\n", origin->tls, allowed->host, allowed->port,
                    allowed->pinned ? origin->addresses : "", download->target, download->upstream_target);
    /* All of them, since they also decide how the reply is scrubbed. */
    if (download->credential) {
        g_autofree char *credentials = json_format(json_object_get(allowed->entry, "credentials"));
        g_string_append(text, credentials);
    }
    headers_write(download->headers, g_string_append_c(text, '\n'));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

bool freshness_is_artifact(const char *target)
{
    static GRegex *artifact;
    if (!artifact)
        artifact = g_regex_new(artifact_pattern, G_REGEX_RAW, 0, NULL);
    return !strchr(target, '?') && g_regex_match(artifact, target, 0, NULL);
}

bool freshness_is_index_page(const Download *download)
{
    return !download->post && !download->head_only && !freshness_is_artifact(download->target) &&
           strstr(headers_get(download->headers, "accept") ?: "", "application/vnd.pypi.simple.");
}

static bool is_immutable(const Download *download, const GPtrArray *reply)
{
    if (headers_have_word(reply, "cache-control", "no-cache") || headers_have_word(reply, "cache-control", "max-age=0"))
        return false;
    /* A page in place of a package is a login form or an error. */
    bool is_page = g_str_has_prefix(headers_get(reply, "content-type") ?: "", "text/html");
    return headers_have_word(reply, "cache-control", "immutable") ||
           (!is_page && freshness_is_artifact(download->target));
}

/* Its unit is a second, so it would not show a second change within the one in which the reply was made. */
static bool has_settled_time(const GPtrArray *reply)
{
    time_t modified = curl_getdate(headers_get(reply, "last-modified") ?: "", NULL);
    return modified > 0 && curl_getdate(headers_get(reply, "date") ?: "", NULL) > modified + 1;
}

GPtrArray *freshness_headers_to_keep(const Download *download, int status, const GPtrArray *reply)
{
    if (status != 200 || headers_have_word(reply, "cache-control", "no-store") || headers_have_word(reply, "vary", "*"))
        return NULL;
    bool settled = has_settled_time(reply);
    if (!settled && !headers_get(reply, "etag") && !is_immutable(download, reply) && !freshness_is_index_page(download))
        return NULL;
    GPtrArray *kept = headers_new();
    for (unsigned i = 0; i < reply->len; i++) {
        const char *line = reply->pdata[i];
        if (!g_str_has_prefix(line, "date:") && !g_str_has_prefix(line, "age:") &&
            (settled || !g_str_has_prefix(line, "last-modified:")))
            g_ptr_array_add(kept, g_strdup(line));
    }
    return kept;
}

/* An index is never taken on trust, whatever lifetime it claims: a version published a moment ago must be found. */
bool freshness_is_fresh(const Download *download, const GPtrArray *kept, int64_t age_seconds)
{
    return !download->revalidate && age_seconds >= 0 && age_seconds < FRESHNESS_ARTIFACT_SECONDS &&
           is_immutable(download, kept);
}

GPtrArray *freshness_conditions(const GPtrArray *kept)
{
    GPtrArray *conditions = headers_new();
    if (headers_get(kept, "etag"))
        headers_add(conditions, "if-none-match", headers_get(kept, "etag"));
    else if (headers_get(kept, "last-modified"))
        headers_add(conditions, "if-modified-since", headers_get(kept, "last-modified"));
    return conditions;
}
