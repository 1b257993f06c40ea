/* The options that say how to read CSV, which each command that takes such files has. */
#pragma once

#include <gpuserve.h>

#include "cli/core/args.h"

/* Whether the option is one of them. */
bool option_is_for_csv(const struct cli_option *option);

/* Sets those that were given in *params, which then borrows *skip, and says if there were any. */
MUST_USE enum outcome csv_options_read(const struct args *args, gpuserve_put_params *params,
                                       uint64_t *skip, bool *any);
