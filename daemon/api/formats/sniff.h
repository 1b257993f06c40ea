/* Tells the format of a PUT's body from its first bytes, when the request does not name one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/text/charset.h"

enum guess {
    GUESS_NEEDS_MORE,
    GUESS_NPY,
    GUESS_SAFETENSORS,
    GUESS_JSON,
    GUESS_RAW,
    GUESS_JSON_IF_IT_PARSES, /* Otherwise it is raw. Only a whole body gets this answer. */
    GUESS_UNKNOWN,
};

/* Zero it, then fill in the first three members and the decoder's charset. */
struct sniffer {
    bool may_be_raw; /* The query gives a dtype and a shape, and no charset. */
    uint64_t raw_bytes;
    uint64_t max_json_bytes; /* Past this many, it does not ask for more. */
    struct charset_decoder decoder;

    size_t scanned;
    char first, last; /* Of the text, apart from white space; 0 before there is any. */
    bool binary;      /* One of the bytes has no place in a tensor's JSON. */
};

/* Call it with all of the body so far, each time that more arrives. `whole` says that the body has
 * ended. */
enum guess sniff(struct sniffer *sniffer, const char *bytes, size_t size, bool whole);
void sniffer_free(struct sniffer *sniffer);
