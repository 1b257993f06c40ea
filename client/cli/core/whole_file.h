/* Reads a small file, or standard input, into memory. */
#pragma once

#include "cli/core/cli.h"
#include "proto/text/text.h"

struct whole_file_kind {
    const char *what; /* Completes "FILE is binary, so it is not ...". */
    bool may_be_binary;
};

/* "-" is standard input. Text with a BOM is decoded to UTF-8. *out starts empty, and the caller
 * frees it, after a failure too. */
MUST_USE enum outcome whole_file_read(const struct cli *cli, const char *path,
                                      struct whole_file_kind kind, struct text *out);

/* The same for an operand that is a job's JSON itself, a file's path, or "-". */
MUST_USE enum outcome whole_file_read_job(const struct cli *cli, const char *operand,
                                          struct text *out);
