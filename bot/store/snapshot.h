/* Whole stores as files, whether or not a service has them open. */
#pragma once
#include "base/wait.h"

/* The first value that the statement gives, or "". It writes nothing. `parameter` may be NULL. */
char *store_peek(const char *path, const char *sql, const char *parameter, Wait wait, GError **error);

/* Copies one moment of the store, without its free pages, and holds up no writer. `to` must not exist. */
bool store_snapshot(const char *from, const char *to, Wait wait, GError **error);

/* Reads every page. Fails with ERROR_INVALID if the store is damaged. */
bool store_verify(const char *path, Wait wait, GError **error);
