/* Takes a job's JSON from the command line, a file or standard input. */
#include "cli/job_text.h"

#include <string.h>

#include "cli/interrupt.h"
#include "cli/need.h"

enum { MAX_FILE_BYTES = 256 << 20 }; /* Far above what a daemon takes, unless it is set to. */

static enum outcome read_stream(const struct cli *cli, FILE *file, const char *path,
                                struct text *out)
{
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
        if (memchr(block, '\0', size))
            return cli_fail(cli, GPUSERVE_ERROR_BAD_REQUEST,
                            "%s is binary, and a job is JSON in UTF-8; upload data with gpuctl put",
                            path);
        if (out->length + size > MAX_FILE_BYTES)
            return cli_fail(cli, GPUSERVE_ERROR_TOO_LARGE,
                            "%s is over %s; upload data with gpuctl put", path,
                            size_text(MAX_FILE_BYTES).chars);
        text_append_bytes(out, block, size);
    }
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");
    return ferror(file) ? cli_fail_file(cli, "read", path) : OUTCOME_DONE;
}

static enum outcome read_operand(const struct cli *cli, const char *operand, struct text *out)
{
    bool is_inline = operand[0] == '{' || operand[0] == '[';
    text_append(out, is_inline ? operand : "");
    if (is_inline)
        return OUTCOME_DONE;
    if (strcmp(operand, "-") == 0)
        return read_stream(cli, stdin, "standard input", out);
    FILE *file = fopen(operand, "r");
    if (!file)
        return cli_fail_file(cli, "read", operand);
    enum outcome outcome = read_stream(cli, file, operand, out);
    fclose(file);
    return outcome;
}

enum outcome job_text_read(const struct cli *cli, const char *operand, struct text *out)
{
    enum outcome outcome = read_operand(cli, operand, out);
    need_memory(!out->failed);
    return outcome;
}
