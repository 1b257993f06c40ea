/* The daemon's settings, and reading them: a flag beats a variable, which beats the config file. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/containers/arena.h"
#include "base/system/log.h"
#include "proto/base/error.h"

struct strings {
    const char **items;
    size_t count;
};

#define SETTING_LIST struct strings    /* Repeated, or separated by commas. */
#define SETTING_TEXT const char *      /* NULL if not set. */
#define SETTING_COUNT uint64_t         /* A whole number from 1 up; 0 if not set. */
#define SETTING_SIZE uint64_t          /* Bytes, written as "4096" or "1.5GiB"; 0 if not set. */
#define SETTING_SWITCH bool            /* A flag that needs no value; else true or false. */
#define SETTING_LEVEL enum log_level   /* As log_level_parse takes it. */
#define SETTING_FORMAT enum log_format /* As log_format_parse takes it. */
#define SETTING_MODE unsigned          /* A file's permissions, written in octal. */

/* Does not change once loaded, so any thread may read it. */
struct settings {
#define X(member, type, fallback, most, value, help) SETTING_##type member;
#include "base/config/settings.def"
#undef X
    bool help, version; /* If one was asked for, nothing else has been read. */
};

/* `arguments` (without the program's name) and `environment` (NAME=VALUE) end with NULL. What *out
 * points to lives in `arena`. Every failure is wrong usage, and says where the value came from.
 * It uses getopt_long, so only one thread may call it at a time. */
MUST_USE enum status config_load(const char *const *arguments, const char *const *environment,
                                 struct arena *arena, struct settings *out, struct error *err);

void config_print_help(FILE *stream);
