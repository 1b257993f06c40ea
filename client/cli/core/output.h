/* A file that appears whole or not at all: it is written beside its place, then renamed. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "cli/core/cli.h"

struct output {
    FILE *file;
    const char *path;
    char target[PATH_MAX];    /* The path, with links followed. */
    char temporary[PATH_MAX]; /* Empty for a pipe or a device, which is written in place. */
};

/* True for NULL and "-". */
bool output_is_stdout(const char *path);

/* Borrows path. After a success, the caller must call output_finish or output_drop. */
MUST_USE enum outcome output_open(const struct cli *cli, const char *path, struct output *out);

/* Leaves what was at the path before. */
void output_drop(struct output *output);

/* Puts the file in place if `so_far` is OUTCOME_DONE; else drops it and returns `so_far`. */
MUST_USE enum outcome output_finish(const struct cli *cli, struct output *output,
                                    enum outcome so_far);
