/* --help, written from the table of commands. */
#pragma once

#include "cli/core/args.h"

void help_print(enum command_id id);
