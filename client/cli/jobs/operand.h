/* An operand on the command line, on its way into a job. */
#pragma once

#include "cli/buffers/scratch.h"
#include "proto/text/text.h"

enum operand_kind { OPERAND_BUFFER, OPERAND_FILE, OPERAND_JSON };

struct operand {
    enum operand_kind kind;
    const char *word;      /* Borrowed. */
    struct scratch upload; /* Where a file goes. */
};

/* JSON if it starts with a bracket; a file if it has a slash or the extension of one, or is "-". */
enum operand_kind operand_kind_of(const char *word);

MUST_USE enum outcome operand_parse(const struct args *args, const char *word,
                                    enum operand_kind kind, struct operand *out);

/* Appends the JSON that stands for it in a job. */
void operand_append(struct text *job, const struct operand *operand);

/* Uploads those that are files. Call operands_free afterwards, after a failure too. */
MUST_USE enum outcome operands_upload(const struct cli *cli, struct operand *operands,
                                      size_t count);
void operands_free(struct cli *cli, const struct operand *operands, size_t count);
