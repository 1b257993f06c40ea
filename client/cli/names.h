/* Listing and removing what has a name: buffers and kernels. */
#pragma once

#include <jansson.h>

#include "cli/cli.h"

/* Reads every page of /v1/PLURAL, and prints it as JSON or through `print`. */
MUST_USE enum outcome names_list(const struct cli *cli, const char *plural,
                                 void (*print)(const json_t *items));

/* Removes the operands from `first` on. Goes on past a name that is not there, as rm does. */
MUST_USE enum outcome names_remove(const struct cli *cli, const char *what, int first,
                                   gpuserve_status (*remove_one)(gpuserve_client *client,
                                                                 const char *name));
