/* Files that people write by hand, in UTF-8 or as their BOM says, with any line ends. */
#pragma once

#include "base/containers/arena.h"
#include "proto/base/error.h"

/* *out ends with a NUL, has no BOM, and lives in `arena`. `what` is for messages: "config file". */
MUST_USE enum status text_file_read(const char *path, const char *what, size_t max_bytes,
                                    struct arena *arena, char **out, struct error *err);

/* These three modify the text that they are given. This one returns the next line, trimmed, or NULL
 * after the last. */
char *text_next_line(char **rest);
/* The next run of anything but white space; NULL after the last. */
char *text_next_word(char **rest);
char *text_trim(char *text);
