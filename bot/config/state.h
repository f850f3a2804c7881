/* What the files of this folder share. */
#pragma once
#include <pthread.h>

#include "bot/config/rules.h"

struct Config {
    Store *store;
    pthread_mutex_t change_lock; /* taken before the store's */
    pthread_mutex_t lock;
    json_t *current;
    int64_t version;
    GArray *watchers;
};
