/* The daemon's advice, in gpuctl's terms. */
#pragma once

#include "cli/core/args.h"

/* A copy of `detail`, for the caller to free. For put and get, whose options are the query
 * parameters of their routes, "?format=csv" becomes "--format csv". What is in quotes stays. */
char *advice_with_options(enum command_id command, const char *detail);
