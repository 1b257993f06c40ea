/* Buffers that a command makes for itself and frees before it ends. */
#pragma once

#include "cli/cli.h"

/* A zeroed one is unused. */
struct scratch {
    char name[48];
    bool made; /* The user of it sets this once the buffer is known to exist. */
};

/* Gives it a name that no other buffer has, and returns that. */
const char *scratch_name(struct scratch *scratch);

/* Frees the buffer if there is one, even after Ctrl-C. Warns if it is left behind. */
void scratch_free(struct cli *cli, const struct scratch *scratch);
