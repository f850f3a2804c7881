/* Who acts. The rules and the history know a principal by its id. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Whoever can open the control socket. */
#define OPERATOR "operator"
/* Thimble's own work, such as building a base. */
#define THIMBLE "thimble"
/* These begin the id of an account on the forge, of a schedule and of an alert. */
#define FORGE_PREFIX "forge:"
#define SCHEDULE_PREFIX "schedule:"
#define ALERT_PREFIX "alert:"

typedef enum {
    PRINCIPAL_PERSON, /* on some surface, which begins the id: "slack:U0123456789" */
    PRINCIPAL_OPERATOR,
    PRINCIPAL_SERVICE,
    PRINCIPAL_TRIGGER, /* a schedule or an alert, whose rights are its thread's scope */
} PrincipalKind;

/* The strings are borrowed. */
typedef struct {
    PrincipalKind kind;
    const char *id;
    const char *name, *email; /* each may be NULL */
} Principal;

#define PRINCIPAL_THIMBLE ((Principal){PRINCIPAL_SERVICE, THIMBLE, .name = "Thimble"})

static inline bool principal_is_trigger(const char *id)
{
    return g_str_has_prefix(id, SCHEDULE_PREFIX) || g_str_has_prefix(id, ALERT_PREFIX);
}

static inline Principal principal_named(const char *id, const char *name, const char *email)
{
    PrincipalKind kind = g_str_equal(id, OPERATOR)  ? PRINCIPAL_OPERATOR
                         : g_str_equal(id, THIMBLE) ? PRINCIPAL_SERVICE
                         : principal_is_trigger(id) ? PRINCIPAL_TRIGGER
                                                    : PRINCIPAL_PERSON;
    return (Principal){kind, id, name, email};
}
