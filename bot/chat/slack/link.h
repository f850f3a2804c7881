/* Keeps a Socket Mode connection open, replacing it whenever it is recycled, dropped or silent. */
#pragma once
#include "bot/chat/slack/catchup.h"

typedef struct {
    SlackApi *api;
    Inbox *inbox;
    CatchUp *catch_up;
    void (*report)(void *data, const GError *problem); /* NULL once connected */
    void *data;
} Link;

/* Returns true when the API's wait ends or its tokens are replaced, and fails on what only the operator can mend. */
bool link_run(const Link *link, GError **error);

/* Asks for a socket's address, which is a credential. */
Secret *link_address(SlackApi *api, GError **error);
