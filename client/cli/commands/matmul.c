/* gpuctl matmul, which multiplies two operands. */
#include "cli/jobs/result.h"

enum outcome cmd_matmul(struct cli *cli)
{
    const struct args *args = &cli->args;
    struct operand operands[2];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        const char *word = args->operands[i];
        STEP(operand_parse(args, word, operand_kind_of(word), &operands[i]));
    }
    struct result result;
    STEP(result_parse(cli, &result));

    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, matmul, .a = operand_value(&operands[0]), .b = operand_value(&operands[1]),
                 .transpose_a = args->values[OPTION_MATMUL_TRANSPOSE_A] != NULL,
                 .transpose_b = args->values[OPTION_MATMUL_TRANSPOSE_B] != NULL,
                 .precision = args->values[OPTION_MATMUL_PRECISION], .dtype = result.dtype,
                 .out = result_name(&result));
    enum outcome outcome = result_compute(cli, &result, ops, NULL, operands, COUNT_OF(operands));
    gpuserve_ops_close(ops);
    return outcome;
}
