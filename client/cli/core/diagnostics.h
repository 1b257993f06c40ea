/* Shows what is wrong with a kernel's source, as a compiler does. */
#pragma once

#include "cli/core/cli.h"
#include "proto/text/text.h"

struct listing {
    const char *path;
    struct text contents;
};

/* "-" is standard input. The caller frees the contents, after a failure too. */
MUST_USE enum outcome listing_read(const struct cli *cli, const char *path, struct listing *out);

/* Reports the client's last failure if it has diagnostics, quoting cli->listing if that is set. */
bool diagnostics_report(const struct cli *cli, gpuserve_status status);
