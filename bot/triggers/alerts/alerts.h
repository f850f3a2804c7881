/* Investigations that an app's posts in a Slack channel start. */
#pragma once
#include "bot/config/automations.h"
#include "bot/triggers/triggers.h"

/* The first alert for that channel and that app or bot, or NULL. Either id may be NULL. */
const Automation *alert_for(const Rules *rules, const char *channel, const char *app_id, const char *bot_id);

typedef struct {
    const char *alert;   /* its name */
    const char *address; /* of the post's thread */
    const char *link;    /* may be NULL */
    const char *ts, *author, *text;
} AlertInput;

/* Starts an investigation in the post's thread, counts the post as a repeat, or passes it over. Calling it again for
 * one post gives the same outcome and does nothing twice. It sets `*refusal` if the thread should be told why there is
 * no investigation, which is once an hour for one reason. A failure is one to try again after. */
G_GNUC_WARN_UNUSED_RESULT
bool alert_receive(Triggers *triggers, const AlertInput *input, Cancel *cancel, GError **refusal, GError **error);
