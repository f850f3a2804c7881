/* Who acts. The rules and the history know a principal by its id. */
#pragma once
#include <glib.h>

/* Whoever can open the control socket. */
#define OPERATOR "operator"
/* Thimble's own work, such as building a base. */
#define THIMBLE "thimble"

typedef enum {
    PRINCIPAL_PERSON, /* on some surface, which begins the id: "slack:U0123456789" */
    PRINCIPAL_OPERATOR,
    PRINCIPAL_SERVICE,
} PrincipalKind;

/* The strings are borrowed. */
typedef struct {
    PrincipalKind kind;
    const char *id;
    const char *name, *email; /* each may be NULL */
} Principal;

#define PRINCIPAL_THIMBLE ((Principal){PRINCIPAL_SERVICE, THIMBLE, .name = "Thimble"})

static inline Principal principal_named(const char *id, const char *name, const char *email)
{
    PrincipalKind kind = g_str_equal(id, OPERATOR)  ? PRINCIPAL_OPERATOR
                         : g_str_equal(id, THIMBLE) ? PRINCIPAL_SERVICE
                                                    : PRINCIPAL_PERSON;
    return (Principal){kind, id, name, email};
}
