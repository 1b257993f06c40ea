/* A job's JSON, as a command is given it. */
#pragma once

#include "cli/cli.h"
#include "proto/text.h"

/* The operand is the JSON itself, a file's path, or "-". The caller frees *out, even on failure. */
MUST_USE enum outcome job_text_read(const struct cli *cli, const char *operand, struct text *out);
