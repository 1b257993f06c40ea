/* The config file's syntax: KEY = VALUE on each line, # before a comment, quotes optional. */
#pragma once

#include "base/containers/arena.h"
#include "proto/base/error.h"

struct config_entry {
    const char *key;
    const char *value;
    unsigned line;
};

struct config_entries {
    struct config_entry *items;
    size_t count;
};

/* The entries live in `arena`. Errors name the file and the line. */
MUST_USE enum status config_file_read(const char *path, struct arena *arena,
                                      struct config_entries *out, struct error *err);
