/* --help, which is written from the table of commands, and --version. */
#pragma once

#include "cli/core/args.h"

void help_print(enum command_id id);
void help_print_version(bool as_json);
