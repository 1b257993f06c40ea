/* A tuning's winners as JSON, the same on the wire and on disk. Any thread may use this. */
#pragma once

#include <jansson.h>

#include "bench/tune/tune.h"
#include "proto/text/text.h"

enum { TUNING_MAX_VALUES = 1 << 16 }; /* Far more than any tuning has. */

/* Called for each winner whose kernel the device does not have. */
typedef void tuning_dropped_fn(const struct error *why);

/* Reads an object's "winners". With `dropped` NULL, such a winner is an error like any other. */
MUST_USE enum status tuning_read(const struct caps *caps, const json_t *object,
                                 tuning_dropped_fn *dropped, struct tuning *out, struct error *err);

/* These write into an open object: "winners", and the members of a case of the tune suite. */
void tuning_write(struct text *out, const struct tuning *tuning);
void tuning_write_selection(struct text *out, const struct bench_tuning *tuning);
