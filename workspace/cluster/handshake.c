#include "workspace/cluster/handshake.h"

#include <glib.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/time.h>

static _Thread_local bool is_limiting, has_timed_out;

/* The socket's time limits do nothing once libnats has made it non-blocking again. */
static void on_tls_state(const SSL *ssl, int state, int result)
{
    const struct timeval limit = {.tv_sec = HANDSHAKE_TIMEOUT_S};
    if (state & SSL_CB_HANDSHAKE_START) {
        setsockopt(SSL_get_fd(ssl), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        setsockopt(SSL_get_fd(ssl), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    }
    if (state & SSL_CB_EXIT)
        has_timed_out = result < 0 && BIO_should_retry(SSL_get_rbio(ssl));
}

static void on_new_context(void *context, void *value G_GNUC_UNUSED, CRYPTO_EX_DATA *data G_GNUC_UNUSED,
                           int index G_GNUC_UNUSED, long number G_GNUC_UNUSED, void *pointer G_GNUC_UNUSED)
{
    if (is_limiting)
        SSL_CTX_set_info_callback(context, on_tls_state);
}

static void watch_new_contexts(void)
{
    SSL_CTX_get_ex_new_index(0, NULL, on_new_context, NULL, NULL);
}

void handshake_limit_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_new_contexts);
    is_limiting = true;
    has_timed_out = false;
}

bool handshake_limit_end(void)
{
    is_limiting = false;
    return has_timed_out;
}
