#include "workspace/gateway/hello.h"

#include <glib.h>
#include <string.h>

#include "workspace/gateway/reader.h"

enum {
    TLS_RECORD_HANDSHAKE = 22,
    TLS_CLIENT_HELLO = 1,
    TLS_VERSION_SIZE = 2,
    TLS_RANDOM_SIZE = 32,
    TLS_EXTENSION_SERVER_NAME = 0,
    TLS_NAME_IS_HOST = 0,
};

bool hello_is_tls(uint8_t first)
{
    return first == TLS_RECORD_HANDSHAKE;
}

static bool read_server_name(Reader extension, Hostname *name)
{
    Reader list = reader_vector(&extension, 2);
    size_t kind = reader_number(&list, 1);
    Reader text = reader_vector(&list, 2);
    return kind == TLS_NAME_IS_HOST && list.left == 0 && hostname_parse(text.data, text.left, name);
}

/* With two names, the server might heed the one that we did not check. */
static HelloResult parse_client_hello(Reader hello, Hostname *name)
{
    reader_take(&hello, TLS_VERSION_SIZE + TLS_RANDOM_SIZE);
    reader_vector(&hello, 1); /* session */
    reader_vector(&hello, 2); /* cipher suites */
    reader_vector(&hello, 1); /* compression methods */
    Reader extensions = reader_vector(&hello, 2);
    unsigned names = 0;
    while (extensions.left > 0) {
        size_t type = reader_number(&extensions, 2);
        Reader extension = reader_vector(&extensions, 2);
        if (type == TLS_EXTENSION_SERVER_NAME && (++names > 1 || !read_server_name(extension, name)))
            return HELLO_NAMELESS;
    }
    return names == 1 && !extensions.overrun ? HELLO_NAMED : HELLO_NAMELESS;
}

/* The message may be spread over several records. */
static HelloResult parse_tls(Reader records, Hostname *name)
{
    g_autoptr(GByteArray) joined = g_byte_array_new();
    while (records.left > 0) {
        if (reader_number(&records, 1) != TLS_RECORD_HANDSHAKE)
            return HELLO_NAMELESS;
        reader_take(&records, TLS_VERSION_SIZE);
        Reader fragment = reader_vector(&records, 2);
        g_byte_array_append(joined, fragment.data, (unsigned)fragment.left);

        Reader message = {joined->data, joined->len, joined->len == 0};
        size_t type = reader_number(&message, 1);
        Reader body = reader_vector(&message, 3);
        if (!body.overrun)
            return type == TLS_CLIENT_HELLO ? parse_client_hello(body, name) : HELLO_NAMELESS;
    }
    return HELLO_INCOMPLETE;
}

/* The port is the connection's own, whatever the header says. */
static bool read_host_header(const char *value, size_t length, Hostname *name)
{
    if (memchr(value, '\0', length))
        return false;
    g_autofree char *text = g_strstrip(g_strndup(value, length));
    return hostname_parse(text, strcspn(text, ":"), name);
}

static HelloResult parse_http(const char *text, size_t size, Hostname *name)
{
    static const char host[] = "host:";
    const char *end = text + size;
    if (!g_ascii_isupper(text[0]))
        return HELLO_NAMELESS;
    unsigned names = 0;
    for (const char *line = text, *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        size_t length = (size_t)(newline - line);
        if (line == text && !memmem(line, length, " HTTP/1.", strlen(" HTTP/1.")))
            return HELLO_NAMELESS;
        if (length == 0 || (length == 1 && line[0] == '\r'))
            return names == 1 ? HELLO_NAMED : HELLO_NAMELESS;
        if (line > text && length >= strlen(host) && g_ascii_strncasecmp(line, host, strlen(host)) == 0 &&
            (++names > 1 || !read_host_header(line + strlen(host), length - strlen(host), name)))
            return HELLO_NAMELESS;
    }
    return HELLO_INCOMPLETE;
}

HelloResult hello_parse(const uint8_t *data, size_t size, Hostname *name)
{
    if (size == 0)
        return HELLO_INCOMPLETE;
    HelloResult result = hello_is_tls(data[0]) ? parse_tls((Reader){data, size, false}, name)
                                               : parse_http((const char *)data, size, name);
    return result == HELLO_INCOMPLETE && size >= HELLO_MAX_SIZE ? HELLO_NAMELESS : result;
}
