/* Writes the outputs that came back with a job to the files that -o and --format ask for. */
#pragma once

#include "cli/core/cli.h"

struct output_files {
    const char *pattern; /* The value of -o, in which {} stands for an output's name; or NULL. */
    gpuserve_format format;
    bool uses_stdout; /* Whether an output has gone there. */
};

/* Reads the options, and checks that such a file can be made before a job changes anything. */
MUST_USE enum outcome output_files_prepare(const struct cli *cli, struct output_files *out);

/* The job is done. */
MUST_USE enum outcome output_files_write(const struct cli *cli, struct output_files *files,
                                         const gpuserve_job *job);
