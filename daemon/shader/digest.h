/* SHA-256, from GnuTLS. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/text/text.h"

struct digest {
    uint8_t bytes[32];
};

struct digest digest_of(const void *bytes, size_t size);
/* Hashes the text and frees it. */
struct digest digest_finish(struct text *text);
