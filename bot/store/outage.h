/* Spells in which the store cannot be written, because its disk is full or failing, or it is locked. */
#pragma once
#include "base/wait.h"
#include "bot/store/store.h"

/* Fails with the cause while an outage lasts. Asking is what ends one: it tries a write, at most twice a second. */
bool store_check_writable(Store *store, GError **error);
bool store_await_writable(Store *store, Wait wait);

/* Sets the one function that is called as an outage begins; it must not block. NULL removes it, and waits for a call.
 */
void store_watch_outages(Store *store, void (*began)(void *data), void *data);

/* The cause of an outage that has ended, once, and how long it lasted. NULL if there was none. */
GError *store_take_past_outage(Store *store, int64_t *seconds);

/* Makes this thread's statements wait an outage out, until `wait` ends. One inside a transaction still fails, since
 * SQLite has undone those before it. NULL ends that. `wait` is borrowed. */
void store_be_patient(const Wait *wait);

/* How many of this thread's statements have failed for an outage: work during which it rose is worth another try. */
unsigned store_outage_failures(void);
