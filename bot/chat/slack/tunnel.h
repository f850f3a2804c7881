/* A tunnel through the machine's proxy, for a socket. libwebsockets can make one, but has room for only 94 bytes of
 * login, and silently goes around the proxy if there are more. */
#pragma once
#include "base/http/url.h"
#include "base/proxy.h"
#include "base/wait.h"

/* Asks the proxy, to which `fd` is connected, for a tunnel to the URL's host. */
G_GNUC_WARN_UNUSED_RESULT
bool tunnel_open(int fd, const Proxy *proxy, const Url *url, Wait wait, GError **error);
