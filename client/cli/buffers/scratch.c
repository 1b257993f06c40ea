/* Buffers that a command makes for itself and frees before it ends. */
#include "cli/buffers/scratch.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/io/terminal.h"

void scratch_name(struct scratch *scratch)
{
    uint64_t unique;
    if (getentropy(&unique, sizeof unique) != 0)
        unique = (uintptr_t)scratch;
    snprintf(scratch->name, sizeof scratch->name, "gpuctl-%ld-%016" PRIx64, (long)getpid(), unique);
}

void scratch_free(struct cli *cli, const struct scratch *scratch)
{
    if (scratch->state == SCRATCH_UNUSED)
        return;
    cli->shielded = true;
    gpuserve_status status = gpuserve_buffer_free(cli->client, scratch->name);
    cli->shielded = false;
    if (scratch->state == SCRATCH_MADE && status != GPUSERVE_OK &&
        status != GPUSERVE_ERROR_NOT_FOUND)
        terminal_line(stderr, "gpuctl: a buffer is left behind (%s); free it with `gpuctl rm %s`",
                      gpuserve_client_error(cli->client), scratch->name);
}
