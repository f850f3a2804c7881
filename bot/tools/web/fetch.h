/* One GET of a stranger's page, with no cookie or credential, under the rules of target.h at every redirect. */
#pragma once
#include "base/wait.h"
#include "bot/tools/web/target.h"

typedef struct {
    char *url;          /* where the redirects ended */
    char *content_type; /* the header, or empty */
} Fetched;

void fetched_clear(Fetched *fetched);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetched, fetched_clear)

/* Writes the body, no longer compressed, to the file `body_fd`. Any status but 2xx is a failure. */
G_GNUC_WARN_UNUSED_RESULT
bool web_fetch(const WebRules *rules, const Url *url, int body_fd, Fetched *fetched, Wait wait, GError **error);
