#include "bot/agent/typed.h"

#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/secret.h"
#include "base/token.h"

/* Some messages never get a turn, so the oldest make way. */
enum { MAX_KEPT = 200 };

typedef struct {
    char *address, *key;
    Secret *text;
} Typed;

struct TypedCommands {
    pthread_mutex_t lock;
    GPtrArray *kept; /* oldest first */
};

static void typed_free(void *data)
{
    Typed *typed = data;
    g_free(typed->address);
    g_free(typed->key);
    secret_free(typed->text);
    g_free(typed);
}

TypedCommands *typed_commands_new(void)
{
    TypedCommands *commands = g_new(TypedCommands, 1);
    *commands = (TypedCommands){PTHREAD_MUTEX_INITIALIZER, g_ptr_array_new_with_free_func(typed_free)};
    return commands;
}

void typed_commands_free(TypedCommands *commands)
{
    g_ptr_array_unref(commands->kept);
    g_free(commands);
}

static bool is_of(const Typed *typed, const char *address, const char *key)
{
    return g_str_equal(typed->key, key) && g_str_equal(typed->address, address);
}

/* Thimble's own credentials are not kept: they must never enter a workspace. */
char *typed_mask(TypedCommands *commands, const char *address, const char *key, const char *text)
{
    g_autoptr(Secret) foreign = secret_mask_registered(text);
    char *masked = token_mask(foreign);
    if (g_str_equal(masked, foreign) || !strchr(masked, '!'))
        return masked;
    HOLD(&commands->lock);
    if (commands->kept->len == MAX_KEPT)
        g_ptr_array_remove_index(commands->kept, 0);
    Typed typed = {g_strdup(address), g_strdup(key), g_steal_pointer(&foreign)};
    g_ptr_array_add(commands->kept, g_memdup2(&typed, sizeof typed));
    return masked;
}

/* An edited message has several. */
static Secret *all_typed(TypedCommands *commands, const char *address, const char *key)
{
    GString *all = g_string_new(NULL);
    HOLD(&commands->lock);
    for (guint i = 0; i < commands->kept->len; i++) {
        const Typed *typed = commands->kept->pdata[i];
        if (is_of(typed, address, key))
            g_string_append_printf(all, "%s\n", typed->text);
    }
    return g_string_free(all, FALSE);
}

char *typed_restore(TypedCommands *commands, const char *address, const char *key, const char *masked, GError **error)
{
    g_autoptr(Secret) typed = all_typed(commands, address, key);
    return token_restore(masked, typed, strlen(typed), error)
               ?: or_null(fail_next_step(error, "Thimble does not store credentials, so a restart loses them. Send the "
                                                "command again, with the credential itself."));
}

void typed_forget(TypedCommands *commands, const char *address, const char *key)
{
    HOLD(&commands->lock);
    for (guint i = commands->kept->len; i-- > 0;)
        if (is_of(commands->kept->pdata[i], address, key))
            g_ptr_array_remove_index(commands->kept, i);
}
