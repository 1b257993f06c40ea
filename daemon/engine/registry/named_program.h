/* A program that was stored under a name. The engine keeps only its text, which the API reads. */
#pragma once

#include "engine/registry/item.h"

struct named_program {
    struct item item;
    const char *summary; /* What a listing says of it, as a JSON object. */
    const char *text;    /* Its JSON, as it was sent. */
    uint64_t serial;     /* No other program of this process has had the same. */
};

extern const struct item_class program_item_class;

/* Copies the strings. For any thread. */
struct named_program *named_program_create(const char *namespace, const char *name,
                                           const char *summary, const char *text);
