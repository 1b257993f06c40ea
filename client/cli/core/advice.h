/* Rewrites the advice in the daemon's errors in terms of gpuctl's options. */
#pragma once

#include "cli/core/args.h"

/* A copy of `detail`, for the caller to free. For put and get, whose options are the query
 * parameters of their routes, "?format=csv" becomes "--format csv". What is in quotes stays. */
char *advice_with_options(enum command_id command, const char *detail);
