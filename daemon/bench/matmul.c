/* The matmul suite: products of random matrices that are already on the device. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "bench/matmul_options.h"
#include "bench/measure.h"
#include "bench/stream.h"
#include "bench/suite.h"
#include "proto/matmul_check.h"
#include "proto/timing.h"

/* A default size is left out if one product would take longer than this. */
#define SLOWEST_MS 500.0
#define QUICK_SLOWEST_MS 100.0
/* Each default size is twice the one before, in all three extents. */
#define WORK_PER_SIZE_STEP 8.0

/* One case while it runs. */
struct trial {
    struct matmul_size size;
    struct matmul_variant variant;
    struct input a, b;
    struct matmul_check *check;
    uint64_t upload_ns, download_ns, cpu_ns;
    struct bench_case result;
};

static enum status prepare_reference(struct run *run, struct trial *trial, struct error *err)
{
    uint64_t start_ns = clock_ns();
    while (!matmul_check_prepare(trial->check))
        TRY(proxy_check(run->proxy, err));
    trial->cpu_ns += clock_ns() - start_ns;
    return STATUS_OK;
}

static enum status check_chunk(void *context, const void *elements, size_t count, struct error *err)
{
    struct trial *trial = context;
    uint64_t start_ns = clock_ns();
    enum status status = matmul_check_feed(trial->check, elements, count, err);
    trial->cpu_ns += clock_ns() - start_ns;
    return status;
}

static enum status perform(struct run *run, struct trial *trial, struct error *err)
{
    const struct op op = {
        .kind = OP_MATMUL,
        .a = &(struct operand){.kind = OPERAND_NAME, .name = "a"},
        .b = &(struct operand){.kind = OPERAND_NAME, .name = "b"},
        .out = "c",
        .precision = trial->variant.precision,
    };
    TRY(stream_upload(run->proxy, "a", &trial->a, &trial->upload_ns, err));
    TRY(stream_upload(run->proxy, "b", &trial->b, &trial->upload_ns, err));
    run_progress(run, 0.1);
    TRY(prepare_reference(run, trial, err));
    TRY(measure_program(run, &(struct program){.ops = {&op, 1}}, &trial->result, err));
    TRY(stream_download(run->proxy, "c", check_chunk, trial, &trial->download_ns, err));
    TRY(matmul_check_finish(trial->check, &trial->result.max_error, err));
    trial->result.verified = true;
    return STATUS_OK;
}

static void describe(struct run *run, struct trial *trial)
{
    struct bench_case *result = &trial->result;
    uint64_t m = trial->size.m, k = trial->size.k, n = trial->size.n;
    result->name = m == k && k == n
                       ? run_printf(run, "matmul_%" PRIu64, m)
                       : run_printf(run, "matmul_%" PRIu64 "x%" PRIu64 "x%" PRIu64, m, k, n);
    result->category = "matmul";
    result->variant = trial->variant.name;
    result->dtype = trial->a.type.dtype;
    result->detail = run_printf(run, "%s %s @ %s, precision %s", dtype_name(result->dtype),
                                shape_text(&trial->a.type.shape).chars,
                                shape_text(&trial->b.type.shape).chars, trial->variant.precision);
    result->input_shapes.count = 2;
    result->input_shapes.items = ARENA_NEW(&run->arena, struct shape, 2);
    result->input_shapes.items[0] = trial->a.type.shape;
    result->input_shapes.items[1] = trial->b.type.shape;
}

static void work_out_figures(struct trial *trial)
{
    struct bench_case *result = &trial->result;
    result->upload_ms = timing_once(trial->upload_ns);
    result->download_ms = timing_once(trial->download_ns);
    result->cpu_ms = timing_once(trial->cpu_ns);
    result->total_ms =
        timing_add(result->wall_ms, timing_once(trial->upload_ns + trial->download_ns));

    double m = (double)trial->size.m, k = (double)trial->size.k, n = (double)trial->size.n;
    double bytes = (m * k + k * n + m * n) * (double)dtype_size(result->dtype);
    result->gflops = timing_giga_rate(result->compute_ms, 2 * m * k * n);
    result->gb_per_s = timing_giga_rate(result->compute_ms, bytes);
}

static enum status run_case(struct run *run, enum dtype dtype, struct matmul_size size,
                            struct matmul_variant variant, struct error *err)
{
    /* Each case has inputs of its own, so that a result left in pooled memory cannot pass. */
    struct trial trial = {
        .size = size,
        .variant = variant,
        .a = {{dtype, {2, {size.m, size.k}}}, .seed = random_bits(run->case_index, 0)},
        .b = {{dtype, {2, {size.k, size.n}}}, .seed = random_bits(run->case_index, 1)},
    };
    struct tolerance tolerance = matmul_tolerance(dtype, strcmp(variant.precision, "fast") == 0);
    trial.result.tolerance = tolerance.relative;
    trial.check = matmul_check_create(&trial.a, &trial.b, tolerance);
    if (!trial.check)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reference");

    proxy_set_deadline(run->proxy, run->deadline_ns);
    enum status status = perform(run, &trial, err);
    stream_free_all(run->proxy);
    matmul_check_destroy(trial.check);
    TRY(status);

    describe(run, &trial);
    work_out_figures(&trial);
    struct bench_case *slot = ARRAY_PUSH(&run->arena, &run->report.cases);
    *slot = trial.result;
    run->case_index++;
    return STATUS_OK;
}

static bool next_size_is_too_slow(const struct run *run)
{
    const struct bench_case *last = &run->report.cases.items[run->report.cases.count - 1];
    return last->compute_ms.min_ms * WORK_PER_SIZE_STEP >
           (run->options.quick ? QUICK_SLOWEST_MS : SLOWEST_MS);
}

static void note_left_out(struct run *run, uint64_t size, const char *why)
{
    run_note(run, &run->report.notes,
             run_printf(run, "sizes from %" PRIu64 " up were left out: %s", size, why));
}

enum status matmul_suite_check(const struct run *run, struct error *err)
{
    struct matmul_cases cases;
    return matmul_cases_choose(&run->options, run->caps, run->memory_limit, &cases, err);
}

enum status matmul_suite_run(struct run *run, struct error *err)
{
    struct matmul_cases cases;
    TRY(matmul_cases_choose(&run->options, run->caps, run->memory_limit, &cases, err));
    run->case_count = cases.size_count * cases.variant_count;
    for (size_t i = 0; i < cases.size_count; i++) {
        if (i > 0 && next_size_is_too_slow(run)) {
            note_left_out(run, cases.sizes[i].m,
                          "they are slow on this device; give a size to run one");
            return STATUS_OK;
        }
        for (size_t j = 0; j < cases.variant_count; j++)
            TRY(run_case(run, cases.dtype, cases.sizes[i], cases.variants[j], err));
    }
    if (cases.too_large)
        note_left_out(run, cases.too_large, "they do not fit in the device's memory limit");
    return STATUS_OK;
}
