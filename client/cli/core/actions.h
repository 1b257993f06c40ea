/* Commands whose first operand chooses what they do. */
#pragma once

#include "cli/core/cli.h"

struct action {
    const char *word, *operands;
    int fewest, most;
    enum option_id options_end; /* It takes the command's options that come before this one. */
    enum outcome (*run)(struct cli *cli);
};

/* Finds the action, checks its operands and options, and runs it. */
MUST_USE enum outcome actions_run(struct cli *cli, const struct action *actions, size_t count);
