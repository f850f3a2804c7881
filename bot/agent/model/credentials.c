#include "bot/agent/model/credentials.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "bot/agent/model/google.h"
#include "bot/config/headers.h"

#define AWS_KEY_ID "THIMBLE_AWS_ACCESS_KEY_ID"
#define AWS_SECRET "THIMBLE_AWS_SECRET_ACCESS_KEY"
#define AWS_REGION "[a-z]{2,4}(?:-[a-z]+)+-\\d+"

static char *region_in(const char *url)
{
    g_autoptr(GMatchInfo) match = NULL;
    bool found = g_regex_match(REGEX("^[a-z]+://[^/]*?\\.(" AWS_REGION ")\\.", G_REGEX_RAW), url, 0, &match);
    return found ? g_match_info_fetch(match, 1) : NULL;
}

static bool read_aws(Credentials *credentials, Connections *connections, const char *url, GError **error)
{
    credentials->aws_key_id = connection_get(connections, AWS_KEY_ID);
    credentials->aws_secret = connection_get(connections, AWS_SECRET);
    credentials->aws_session = connection_get(connections, "THIMBLE_AWS_SESSION_TOKEN");
    if (!credentials->aws_key_id != !credentials->aws_secret)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s is not set" NEXT_STEP "Set both " AWS_KEY_ID " and " AWS_SECRET ".",
                    credentials->aws_key_id ? AWS_SECRET : AWS_KEY_ID);
    if (!credentials->aws_key_id || !url)
        return true;
    g_autofree char *region = connection_get(connections, "THIMBLE_AWS_REGION") ?: region_in(url);
    if (!region || !g_regex_match(REGEX("^" AWS_REGION "$", G_REGEX_RAW), region, 0, NULL))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "neither THIMBLE_AWS_REGION nor THIMBLE_MODEL_URL names an AWS region" NEXT_STEP
                    "Set THIMBLE_AWS_REGION to one such as us-east-1.");
    const char *service = strstr(url, "bedrock-mantle.") ? "bedrock-mantle" : "bedrock";
    credentials->aws_scope = g_strjoin(":", "aws:amz", region, service, NULL);
    return true;
}

bool credentials_read(Credentials *credentials, Connections *connections, const char *url, GError **error)
{
    g_autoptr(Secret) headers = connection_get(connections, "THIMBLE_MODEL_HEADERS");
    g_autoptr(Secret) google = connection_get(connections, "THIMBLE_GOOGLE_KEY");
    credentials->key = connection_get(connections, "THIMBLE_MODEL_KEY");
    if ((headers && !(credentials->headers = headers_parse(headers, error))) ||
        (google && !(credentials->google = google_key_parse(google, error))) ||
        !read_aws(credentials, connections, url, error))
        return false;
    if (!!credentials->key + !!credentials->aws_key_id + !!credentials->google <= 1)
        return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "both %s and %s are set, and the model's server takes one credential" NEXT_STEP
                "Remove the one that THIMBLE_MODEL_URL does not need.",
                credentials->key ? "THIMBLE_MODEL_KEY" : AWS_KEY_ID, credentials_name(credentials));
}

void credentials_clear(Credentials *credentials)
{
    secret_free(credentials->key);
    secret_free(credentials->aws_key_id);
    secret_free(credentials->aws_secret);
    secret_free(credentials->aws_session);
    g_free(credentials->aws_scope);
    google_key_free(credentials->google);
    json_decref(credentials->headers);
}

const char *credentials_name(const Credentials *credentials)
{
    return credentials->google ? "THIMBLE_GOOGLE_KEY" : credentials->aws_key_id ? AWS_KEY_ID : "THIMBLE_MODEL_KEY";
}

bool credentials_apply(const Credentials *credentials, const char *key_header, json_t *headers, HttpRequest *request,
                       Wait wait, GError **error)
{
    g_autoptr(Secret) token = credentials->google ? google_token(credentials->google, wait, error) : NULL;
    if (credentials->google && !token)
        return false;
    if (credentials->key && key_header)
        headers_append(headers, key_header, credentials->key);
    else if (credentials->key || token)
        json_object_set_new(headers, "authorization", json_sprintf("Bearer %s", token ?: credentials->key));
    if (credentials->aws_scope && credentials->aws_session)
        headers_append(headers, "x-amz-security-token", credentials->aws_session);
    request->sigv4.scope = credentials->aws_scope;
    request->sigv4.key_id = credentials->aws_key_id;
    request->sigv4.secret = credentials->aws_secret;
    json_object_update(headers, credentials->headers);
    return true;
}
