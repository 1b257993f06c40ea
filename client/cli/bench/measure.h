/* From a benchmark's options to its report, whether the daemon runs it or gpuctl does. */
#pragma once

#include <jansson.h>

#include "cli/core/cli.h"
#include "proto/bench/suite.h"

/* The caller owns a reference to *report, after a failure too; it is NULL if there is none. */
MUST_USE enum outcome bench_measure(struct cli *cli, const struct bench_options *given,
                                    json_t **report);
