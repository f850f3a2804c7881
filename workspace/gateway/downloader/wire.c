#include "workspace/gateway/downloader/wire.h"

#include <errno.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "workspace/gateway/downloader/authority.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static int authority_file;
static Authority authority;
static EVP_PKEY *server_key;
static GHashTable *contexts; /* by host name. Only allowed names get here. */

void wires_open(int authority_fd)
{
    authority_file = authority_fd;
    contexts = g_hash_table_new(g_str_hash, g_str_equal);
}

static int choose_protocol(SSL *tls G_GNUC_UNUSED, const uint8_t **chosen, uint8_t *chosen_size, const uint8_t *offered,
                           unsigned offered_size, void *data G_GNUC_UNUSED)
{
    static const uint8_t ours[] = "\002h2\010http/1.1";
    return SSL_select_next_proto((uint8_t **)chosen, chosen_size, ours, sizeof ours - 1, offered, offered_size) ==
                   OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *context_new(const char *host, GError **error)
{
    if (!server_key && !(authority_read(authority_file, &authority, error) && (server_key = authority_new_key(error))))
        return NULL;
    g_autoptr(X509) certificate = authority_issue(&authority, host, server_key, error);
    if (!certificate)
        return NULL;
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_server_method());
    if (!context || !SSL_CTX_use_certificate(context, certificate) || !SSL_CTX_use_PrivateKey(context, server_key) ||
        !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        return or_null(fail_openssl(error, "setting up TLS"));
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return g_steal_pointer(&context);
}

bool wire_begin_tls(Wire *wire, const char *host, GError **error)
{
    SSL_CTX *context = g_hash_table_lookup(contexts, host);
    if (!context) {
        if (!(context = context_new(host, error)))
            return false;
        g_hash_table_insert(contexts, g_strdup(host), context);
    }
    if (!(wire->tls = SSL_new(context)) || !SSL_set_fd(wire->tls, wire->fd))
        return fail_openssl(error, "beginning TLS");
    SSL_set_accept_state(wire->tls);
    return true;
}

bool wire_is_http2(const Wire *wire)
{
    const uint8_t *chosen = NULL;
    unsigned size = 0;
    if (wire->tls)
        SSL_get0_alpn_selected(wire->tls, &chosen, &size);
    return size == strlen("h2");
}

static ssize_t tls_result(const Wire *wire, int count)
{
    if (count > 0)
        return count;
    int cause = SSL_get_error(wire->tls, count);
    int alert = ERR_GET_REASON(ERR_peek_last_error()) - SSL_AD_REASON_OFFSET;
    ERR_clear_error();
    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
        return WIRE_BLOCKED;
    bool distrusted =
        alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_BAD_CERTIFICATE || alert == SSL_AD_CERTIFICATE_UNKNOWN;
    return distrusted ? WIRE_DISTRUSTED : WIRE_CLOSED;
}

static ssize_t plain_result(ssize_t count)
{
    return count >= 0 ? count : errno == EAGAIN ? WIRE_BLOCKED : WIRE_CLOSED;
}

/* OpenSSL judges a call by its queue of errors, in which libcurl may have left one. */
ssize_t wire_read(Wire *wire, void *data, size_t size)
{
    ERR_clear_error();
    return wire->tls ? tls_result(wire, SSL_read(wire->tls, data, (int)size))
                     : plain_result(recv(wire->fd, data, size, 0));
}

ssize_t wire_write(Wire *wire, const void *data, size_t size)
{
    ERR_clear_error();
    return wire->tls ? tls_result(wire, SSL_write(wire->tls, data, (int)size))
                     : plain_result(send(wire->fd, data, size, MSG_NOSIGNAL));
}

void wire_finish(Wire *wire)
{
    if (wire->tls)
        SSL_shutdown(wire->tls);
    ERR_clear_error();
    g_clear_pointer(&wire->tls, SSL_free);
    shutdown(wire->fd, SHUT_WR);
}

void wire_close(Wire *wire)
{
    g_clear_pointer(&wire->tls, SSL_free);
    fd_close(&wire->fd);
}
