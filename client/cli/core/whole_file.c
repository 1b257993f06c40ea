/* Reads a small file, or standard input, into memory. */
#include "cli/core/whole_file.h"

#include <string.h>

#include "cli/io/interrupt.h"
#include "cli/io/need.h"
#include "proto/text/charset.h"

/* Far more than a daemon takes, and a bound on what a wrong file costs. */
enum { MAX_BYTES = 256 << 20 };

static enum outcome read_stream(const struct cli *cli, FILE *file, const char *name,
                                struct whole_file_kind kind, struct text *out)
{
    char block[BUFSIZ];
    text_append(out, "");
    while (!feof(file) && !ferror(file) && !interrupt_signal()) {
        size_t size = fread(block, 1, sizeof block, file);
        if (out->length + size > MAX_BYTES)
            return cli_fail(cli, GPUSERVE_ERROR_TOO_LARGE, "%s is over %s, so it is not %s", name,
                            size_text(MAX_BYTES).chars, kind.what);
        text_append_bytes(out, block, size);
        need_memory(!out->failed);
    }
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");
    if (ferror(file))
        return cli_fail_file(cli, "read", name);

    struct error err;
    if (charset_decode(out, NULL, &err) != STATUS_OK)
        return cli_fail(cli, GPUSERVE_ERROR_BAD_REQUEST, "%s: %s", name, err.detail);
    if (!kind.may_be_binary && memchr(out->chars, '\0', out->length))
        return cli_fail(cli, GPUSERVE_ERROR_BAD_REQUEST, "%s is binary, so it is not %s", name,
                        kind.what);
    return OUTCOME_DONE;
}

enum outcome whole_file_read(const struct cli *cli, const char *path, struct whole_file_kind kind,
                             struct text *out)
{
    if (strcmp(path, "-") == 0)
        return read_stream(cli, stdin, "standard input", kind, out);
    FILE *file = fopen(path, "r");
    if (!file)
        return cli_fail_file(cli, "read", path);
    enum outcome outcome = read_stream(cli, file, path, kind, out);
    fclose(file);
    return outcome;
}

enum outcome whole_file_read_job(const struct cli *cli, const char *operand, struct text *out)
{
    static const struct whole_file_kind kind = {
        .what = "a job, which is JSON in UTF-8; upload data with gpuctl put"};
    if (operand[0] != '{' && operand[0] != '[')
        return whole_file_read(cli, operand, kind, out);
    text_append(out, operand);
    need_memory(!out->failed);
    return OUTCOME_DONE;
}
