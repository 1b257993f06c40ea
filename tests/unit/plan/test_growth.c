/* An extent that grows by one with each call, as a decoder's context does, soon stops compiling. */
#include <string.h>

#include "base/containers/table.h"
#include "base/system/alloc.h"
#include "plan/planned.h"

/* In each job, # stands for the extent that grows. */
static const char *const jobs[] = {
    "{'op':'matmul','a':'f16_#x4096','b':'f16_4096x4096','transpose_b':true}",
    "{'op':'matmul','a':'bf16_#x4096','b':'bf16_4096x4096'}",
    "{'op':'matmul','a':'f32_#x768','b':'f32_768x3072'}",
    "{'op':'matmul','a':'f64_#x768','b':'f64_768x768'}",
    "{'op':'matmul','a':'i8_#x4096','b':'i8_4096x4096','transpose_b':true,'dtype':'i32'}",
    ("{'op':'matmul','a':'f16_#x4096','b':'u8_4096x2048','transpose_b':true,"
     "'b_scale':'f16_4096x128','b_bits':4}"),
    "{'op':'matmul','a':'f16_32x1x128','b':'f16_32x#x128','transpose_b':true}",
    "{'op':'matmul','a':'f16_32x1x#','b':'f16_32x#x128'}",
    "{'op':'matmul','a':'f32_512x#','b':'f32_#x512'}",
    "{'op':'matmul','a':'f16_#x64','b':'f16_#x64','transpose_b':true}",
    "{'op':'matmul','a':'f32_#x64x64','b':'f32_#x64x64'}",
    ("{'op':'matmul','a':'f16_8x768','b':'f16_#x768','transpose_b':true},"
     "{'op':'top_k','x':'_','k':1,'indices':'i'}"),
    ("{'op':'matmul','a':'f32_#x128','b':'f32_1024x128','transpose_b':true},"
     "{'op':'reduce','fn':'argmin','x':'_','axis':1}"),
    "{'op':'attention','q':'f16_32x1x128','k':'f16_8x#x128','v':'f16_8x#x128'}",
    "{'op':'attention','q':'f32_12x1x64','k':'f32_12x#x64','v':'f32_12x#x64'}",
    "{'op':'attention','q':'bf16_32x#x64','k':'bf16_8x#x64','v':'bf16_8x#x64','causal':true}",
    "{'op':'attention','q':'f16_#x8x1x64','k':'f16_#x8x128x64','v':'f16_#x8x128x64'}",
    "{'op':'attention','q':'f16_8x4x80','k':'f16_8x#x80','v':'f16_8x#x80','mask':'bool_4x#'}",
    "{'op':'attention','q':'f16_8x1x64','k':'f16_8x32768x64','v':'f16_8x32768x64','length':#}",
    "{'op':'map','expr':'gelu(f16_#x4096 + f16_4096)'}",
    "{'op':'map','expr':'f32_64x# * f32_64x1 + f32_#'}",
    "{'op':'map','expr':'i8_# + 1'}",
    "{'op':'reduce','fn':'sum','x':'f32_#'}",
    "{'op':'reduce','fn':'sum','x':'bf16_#x768','axis':0}",
    "{'op':'reduce','fn':'sum','x':'bf16_#x768','axis':1}",
    "{'op':'reduce','fn':'var','x':'f32_768x#','axis':0}",
    "{'op':'reduce','fn':'argmax','x':'f16_768x#','axis':1}",
    "{'op':'softmax','x':'f16_32x#'}",
    "{'op':'softmax','x':'f32_#x1000'}",
    "{'op':'log_softmax','x':'f32_32x#'}",
    "{'op':'softmax','x':'f32_#x64','axis':0}",
    "{'op':'layer_norm','x':'f32_64x#','weight':'f32_#'}",
    "{'op':'rms_norm','x':'bf16_#x4096','weight':'bf16_4096'}",
    "{'op':'attention','q':'f16_32x1x128','k':'f16_8x#x128','v':'f16_8x#x128'}",
    "{'op':'attention','q':'f16_32x#x128','k':'f16_8x#x128','v':'f16_8x#x128','causal':true}",
    "{'op':'attention','q':'f32_#x12x40x64','k':'f32_#x12x40x64','v':'f32_#x12x40x64'}",
    "{'op':'top_k','x':'f32_8x#','k':1,'indices':'i'}",
    "{'op':'top_k','x':'f32_#x1000','k':10,'indices':'i'}",
    "{'op':'top_k','x':'f32_50257','k':#,'indices':'i'}",
    "{'op':'sort','x':'f16_8x#','indices':'i'}",
    "{'op':'sort','x':'f32_#','indices':'i'}",
    "{'op':'sort','x':'i64_#x1000'}",
    "{'op':'sort','x':'f16_#x64','axis':0}",
    "{'op':'scan','fn':'sum','x':'f32_#'}",
    "{'op':'scan','fn':'sum','x':'i32_8x#'}",
    "{'op':'scan','fn':'max','x':'f16_#x768','axis':0}",
    "{'op':'scan','fn':'prod','x':'f32_768x#','axis':0}",
    "{'op':'compress','x':'f16_#x64','mask':'bool_#','count':'n'}",
    "{'op':'searchsorted','x':'f32_#','values':'f32_8x#'}",
    "{'op':'gather','x':'f32_64x#','index':'i64_64x#','axis':1,'along':true}",
    "{'op':'scatter','x':'f32_#x64','index':'i64_#x1','updates':1,'axis':1,'along':true}",
    "{'op':'cholesky','x':'f32_#x48x48'}",
    "{'op':'solve','a':'f32_#x8x8','b':'f32_8'}",
    "{'op':'solve','a':'f32_64x64','b':'f32_64x#','triangular':'lower'}",
    "{'op':'slogdet','x':'f64_#x3x3'}",
    "{'op':'qr','x':'f32_#x8x4'}",
    "{'op':'transpose','x':'f16_#x768'}",
    "{'op':'reshape','x':'f16_#x768','shape':[-1,64]}",
    "{'op':'slice','x':'f16_8x32768x128','slices':[null,[0,#]]}",
    "{'op':'slice','x':'f16_8x32768','slices':[null,[#,null]]}",
    "{'op':'gather','x':'f16_50257x768','index':'i32_#'}",
    "{'op':'gather','x':'f32_64x#','index':'i64_100','axis':1}",
    "{'op':'scatter_add','x':'f32_1000x64','index':'i64_#','updates':'f32_#x64'}",
    ("{'op':'scatter_add','x':'f32_32768x64','index':'i64_#','updates':'f32_#x64',"
     "'out':'f32_32768x64'}"),
    "{'op':'scatter','x':'f16_32768x64','index':'i64_#','updates':'f16_#x64','out':'f16_32768x64'}",
    "{'op':'scatter','x':'f32_8x#','index':'i32_5','updates':0,'axis':1,'out':'f32_8x#'}",
    "{'op':'copy','x':'f16_8x#x128','out':'f16_8x32768x128','offset':[0,'i32_1',0]}",
    "{'op':'copy','x':'f32_8x#','out':'f32_8x32768','offset':[0,'i32_1']}",
    "{'op':'slice','x':'f16_8x32768x128','slices':[null,{'start':'i32_1','size':#}]}",
    "{'op':'concat','xs':['f16_8x#x128','f16_8x1x128'],'axis':1}",
    "{'op':'concat','xs':['f16_8x#','f16_8x1'],'axis':1}",
    "{'op':'copy','x':'f16_8x1x128','out':'f16_8x32768x128','offset':[0,#,0]}",
    "{'op':'fill','shape':[#,3],'value':1}",
    "{'op':'arange','stop':#}",
    "{'op':'random','shape':[3,#],'seed':#}",
    "{'op':'repeat','max':#,'ops':[{'op':'map','expr':'f32_# * 2','out':'f32_#'}]}",
};

/* In these, # stands for a position that moves. */
static const char *const moving_jobs[] = {
    "{'op':'copy','x':'f16_8x1x128','out':'f16_8x32768x128','offset':[0,#,0]}",
    "{'op':'copy','x':'u8_3x5','out':'u8_3x32768','offset':[0,#]}",
    "{'op':'copy','x':'f32_1x1x4','out':'f32_9x32768x4','offset':['i32_1',#,0]}",
    ("{'op':'slice','x':'f32_32768x64','slices':[{'start':#,'size':1}]},"
     "{'op':'map','expr':'cos(_)'}"),
    "{'op':'slice','x':'f16_32768','slices':[{'start':#,'size':64}]},{'op':'softmax','x':'_'}",
    ("{'op':'slice','x':'f16_32768x64','slices':[{'start':#,'size':512}]},"
     "{'op':'matmul','a':'f16_1x64','b':'_','transpose_b':true}"),
    ("{'op':'slice','x':'f16_8x32768x64','slices':[null,{'start':#,'size':512}]},"
     "{'op':'attention','q':'f16_8x1x64','k':'_','v':'_'}"),
};

/* Plans the job for each extent from `first`, and counts the calls that need a new kernel. */
static unsigned count_compiles(const char *job, unsigned first, unsigned calls, struct text *log)
{
    struct arena arena = {0};
    struct table compiled = {0};
    unsigned count = 0;
    for (unsigned extent = first; extent < first + calls; extent++) {
        struct text ops = {0};
        for (const char *c = job; *c; c++)
            if (*c == '#')
                text_printf(&ops, "%u", extent);
            else
                text_append_bytes(&ops, c, 1);
        const struct plan *plan = plan_ops(alloc_checked_text(&ops));
        text_free(&ops);

        size_t before = compiled.count;
        for (size_t i = 0; i < plan->kernels.count; i++) {
            const struct plan_kernel *kernel = &plan->kernels.items[i];
            size_t length = strlen(kernel->prelude);
            if (table_find(&compiled, kernel->prelude, length))
                continue;
            char *prelude = arena_string(&arena, kernel->prelude);
            table_insert(&compiled, prelude, length, prelude);
            text_printf(log, " %u:%s", extent, kernel->name);
        }
        count += compiled.count > before;
    }
    table_free(&compiled);
    arena_free(&arena);
    return count;
}

static void assert_few_compiles(unsigned first, unsigned calls, unsigned limit)
{
    unsigned failures = 0;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        struct text log = {0};
        unsigned count = count_compiles(jobs[i], first, calls, &log);
        if (count > limit) {
            print_error("%u of %u calls compile, and the limit is %u: %s\n", count, calls, limit,
                        jobs[i]);
            print_error("%s\n", alloc_checked_text(&log));
            failures++;
        }
        text_free(&log);
    }
    assert_int_equal(failures, 0);
}

/* Each range passes a power of two, where the choice of a kernel is likeliest to change. */
TEST(a_large_extent_compiles_for_a_few_alignments)
{
    assert_few_compiles(1000, 150, 6);
    assert_few_compiles(16300, 150, 6);
}

/* Here the best kernel also changes, each time that the extent doubles. */
TEST(a_small_extent_compiles_for_a_few_sizes)
{
    assert_few_compiles(1, 300, 10);
}

TEST(a_moving_position_compiles_once)
{
    for (size_t i = 0; i < COUNT_OF(moving_jobs); i++) {
        struct text log = {0};
        if (count_compiles(moving_jobs[i], 0, 70, &log) != 1)
            fail_msg("%s compiles at%s", moving_jobs[i], alloc_checked_text(&log));
        text_free(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_extent_compiles_for_a_few_alignments),
        cmocka_unit_test(a_small_extent_compiles_for_a_few_sizes),
        cmocka_unit_test(a_moving_position_compiles_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
