/* Runs SPIRV-Tools' optimiser. A driver cannot be left to do this: without it, NVIDIA's runs tensor
 * kernels up to ten times slower, and takes seconds to unroll the loops of the others. */
#include "shader/optimise.h"

#include <string.h>

#include "base/system/alloc.h"

static struct blob copy_of(const void *bytes, size_t size)
{
    return (struct blob){.bytes = memcpy(alloc_zeroed(size, 1), bytes, size), .size = size};
}

#if SHADERC_YEAR >= 2026

/* Old versions of this header define a variable, so only one file may include those. */
#include <spirv-tools/libspirv.h>

/* These give the code of spirv-opt -O, sooner for large kernels. The difference is that blocks are
 * merged around unrolling, since later passes take time quadratic in the number of blocks. */
const char optimiser_passes[] =
    /* Make one function, and turn its variables into SSA values. */
    "--strip-debug --eliminate-dead-branches --merge-return --inline-entry-points-exhaustive "
    "--eliminate-dead-functions --private-to-local --eliminate-local-single-block "
    "--eliminate-local-single-store --eliminate-dead-code-aggressive --scalar-replacement=0 "
    "--convert-local-access-chains --ssa-rewrite --ccp --eliminate-dead-code-aggressive "
    /* Unroll, after which arrays have constant indices and can become SSA values too. */
    "--merge-blocks --loop-unroll --eliminate-dead-branches --merge-blocks "
    "--combine-access-chains --simplify-instructions --scalar-replacement=0 "
    "--convert-local-access-chains --eliminate-local-single-block --eliminate-local-single-store "
    "--ssa-rewrite --eliminate-dead-code-aggressive "
    /* Tidy up. */
    "--vector-dce --eliminate-dead-inserts --eliminate-dead-branches --simplify-instructions "
    "--if-conversion --copy-propagate-arrays --reduce-load-size --eliminate-dead-code-aggressive "
    "--merge-blocks --redundancy-elimination --eliminate-dead-branches --merge-blocks "
    "--simplify-instructions";

static bool register_passes(spv_optimizer_t *optimiser)
{
    char flags[sizeof optimiser_passes];
    char *rest = memcpy(flags, optimiser_passes, sizeof flags);
    for (const char *flag; (flag = strsep(&rest, " "));)
        if (!spvOptimizerRegisterPassFromFlag(optimiser, flag))
            return false;
    return true;
}

enum status spirv_optimise(const char *file, const void *spirv, size_t size, struct blob *out,
                           struct error *err)
{
    spv_optimizer_t *optimiser = spvOptimizerCreate(SPV_ENV_VULKAN_1_2);
    spv_optimizer_options options = spvOptimizerOptionsCreate();
    /* `./dev test --validate` checks the result instead. */
    spvOptimizerOptionsSetRunValidator(options, false);
    spv_binary result = NULL;
    bool done =
        register_passes(optimiser) &&
        spvOptimizerRun(optimiser, spirv, size / sizeof(uint32_t), &result, options) == SPV_SUCCESS;
    if (done)
        *out = copy_of(result->code, result->wordCount * sizeof(uint32_t));
    spvBinaryDestroy(result);
    spvOptimizerOptionsDestroy(options);
    spvOptimizerDestroy(optimiser);
    if (!done)
        return error_set(
            err, STATUS_INTERNAL,
            "the built-in kernel %s could not be optimised, which is a bug in gpuserve", file);
    return STATUS_OK;
}

#else

/* An older optimiser keeps `precise` only in the first iteration of a loop that it unrolls, and the
 * driver then simplifies away the arithmetic of the rest. */
const char optimiser_passes[] = "";

enum status spirv_optimise(const char *file, const void *spirv, size_t size, struct blob *out,
                           struct error *err)
{
    (void)file, (void)err;
    *out = copy_of(spirv, size);
    return STATUS_OK;
}

#endif
