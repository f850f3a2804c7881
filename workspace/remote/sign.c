#include <string.h>

#include "base/fd.h"
#include "workspace/remote/remote.h"

enum { MAX_COMMIT_BYTES = 1 << 20 };

bool remote_sign(const char *path, GError **error)
{
    g_autoptr(GBytes) commit = file_read(path, MAX_COMMIT_BYTES, error);
    json_auto_t *result = commit ? service_call("service.git.sign", json_object(), commit, NULL, error) : NULL;
    if (!result)
        return false;
    g_autofree char *signature = g_strconcat(json_get_text(result, "signature", ""), "\n", NULL);
    g_autofree char *target = g_strconcat(path, ".sig", NULL);
    return file_write(target, signature, strlen(signature), 0600, error);
}
