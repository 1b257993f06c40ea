/* Assertions and inputs that the unit tests share. */
#pragma once

#include <string.h>

#include "proto/json/json.h"
#include "proto/tensor/tensor.h"
#include "unit.h"

#define assert_ok(call) assert_int_equal(call, STATUS_OK)

/* Checks the status, and that the detail holds `words`. */
#define assert_refused(call, err, expected, words)                                                 \
    do {                                                                                           \
        enum status refusal = (call);                                                              \
        assert_int_not_equal(refusal, STATUS_OK);                                                  \
        if (refusal != (expected) || (err)->status != refusal || !strstr((err)->detail, words))    \
            fail_msg("wanted %s with \"%s\", got %s: %s", status_code(expected), words,            \
                     status_code((err)->status), (err)->detail);                                   \
    } while (0)

/* The next of a fixed sequence, so that each run tests the same values. */
uint64_t next_random(uint64_t *seed);

/* A copy from malloc with nothing after it, so that a sanitizer sees any read past the end. */
void *tight_copy(const void *bytes, size_t size);

/* Loads JSON that must be valid, then reads a tensor from it. */
enum status read_tensor(const char *json, struct tensor *out, bool *bare, struct error *err);
