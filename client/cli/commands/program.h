/* gpuctl program run, whose operand 0 is "run". */
#pragma once

#include "cli/core/cli.h"

MUST_USE enum outcome program_run(struct cli *cli);
