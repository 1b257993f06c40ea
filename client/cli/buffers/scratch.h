/* Buffers that a command makes for itself and frees before it ends. */
#pragma once

#include "cli/core/cli.h"

enum scratch_state {
    SCRATCH_UNUSED,
    SCRATCH_ASKED_FOR, /* It may exist even after a failure, if only the reply was lost. */
    SCRATCH_MADE,
};

/* A zeroed one is unused. */
struct scratch {
    char name[48];
    enum scratch_state state; /* The user of it keeps this up to date. */
};

/* Gives it a name that no other buffer has. */
void scratch_name(struct scratch *scratch);

/* Frees the buffer if there is one, even after Ctrl-C. Warns if it is left behind. */
void scratch_free(struct cli *cli, const struct scratch *scratch);
