/* The coding sandbox's status, from the machine's facts and the admin's switches. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* In the order in which they are tried. */
typedef enum {
    CODING_UNSUPPORTED,
    CODING_REDEPLOY_REQUIRED,
    CODING_NOT_INSTALLED,
    CODING_SETUP_REQUIRED,
    CODING_ON,
    CODING_OFF,
} CodingStatus;

typedef struct {
    GError *problem; /* why no host can isolate, or could be asked; NULL if one can */
    bool installed, requested, enabled, usable_grant;
} CodingFacts;

void coding_facts_clear(CodingFacts *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodingFacts, coding_facts_clear)

CodingStatus coding_status(const CodingFacts *facts);

typedef struct {
    const char *code, *label;
    const char *next; /* NULL where the problem has the next step */
} CodingStatusWords;
extern const CodingStatusWords coding_status_words[];

/* Sets the error to the status and its next step, and returns false. */
bool coding_fail_with_status(const CodingFacts *facts, GError **error);
