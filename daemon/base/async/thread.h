/* Starts the daemon's threads. */
#pragma once

#include <pthread.h>

#include "proto/base/error.h"

/* The thread has every signal blocked, which leaves them to the loop thread. The name, of up to 15
 * characters, shows in top and in debuggers. */
MUST_USE enum status thread_start(const char *name, void *(*run)(void *), void *argument,
                                  pthread_t *out, struct error *err);
