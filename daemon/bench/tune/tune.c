/* The tune suite: for each product, a contest between the kernels that could run it. */
#include "bench/tune/tune.h"

#include <inttypes.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"
#include "bench/harness/buffer_io.h"
#include "bench/harness/suite.h"
#include "bench/tune/cases.h"
#include "bench/tune/run.h"
#include "engine/submission/tuning_holder.h"
#include "proto/bench/matmul_check.h"

/* An idle GPU lowers its clock, and small jobs do not raise it again. So before timing, it gets
 * large products for a share of the time that it has been idle, up to a limit. */
#define MAX_WAKE_NS NS_PER_SECOND
#define WAKE_MEMORY (256 * MIB)
enum { WAKE_SIDE = 2048, WAKE_JOBS = 8, IDLE_PER_WAKE = 4 };

#define FINAL_NS (50 * NS_PER_MS)
enum { MIN_ROUNDS = 3, MAX_ROUNDS = 25, QUICK_MAX_ROUNDS = 5 };

/* One case while it runs. */
struct case_spec {
    struct tune_runner_ops runner;
    struct suite_run *run;
    struct bench_tuning *tuning;
    struct input a, b;
    struct matmul_check *check;
    uint64_t final_end_ns, upload_ns, download_ns;
    struct error fault; /* The last kernel's that had one. */
    struct bench_case result;
};

static bool needs_waking(const struct suite_run *run)
{
    return run->caps->type != DEVICE_CPU && run->memory_limit >= WAKE_MEMORY;
}

static enum status wake(struct case_spec *spec, struct error *err)
{
    struct suite_run *run = spec->run;
    if (!needs_waking(run))
        return STATUS_OK;
    uint64_t now_ns = clock_ns();
    uint64_t wake_ns = min_u64((now_ns - run->busy_ns) / IDLE_PER_WAKE, MAX_WAKE_NS);
    while (wake_ns >= NS_PER_MS && clock_ns() < now_ns + wake_ns) {
        struct tune_runner runners[WAKE_JOBS];
        for (size_t i = 0; i < WAKE_JOBS; i++)
            runners[i] = (struct tune_runner){
                .precision = PRECISION_STRICT, .a = "wake", .b = "wake", .out = "woken"};
        TRY(tune_run(run, runners, WAKE_JOBS, err));
    }
    return STATUS_OK;
}

static struct tune_runner runner_for(const struct case_spec *spec,
                                     const struct tune_candidate *entry, const char *out)
{
    return (struct tune_runner){.kernel = entry->kernel,
                                .precision = spec->tuning->winner.precision,
                                .a = "a",
                                .b = "b",
                                .out = out};
}

static void disqualify(struct case_spec *spec, struct tune_candidate *entry,
                       enum candidate_result result, const struct error *why)
{
    entry->result = result;
    spec->fault = *why;
    run_note(spec->run, &spec->result.notes,
             run_printf(spec->run, "%s cannot win: %s", matmul_kernel_name(entry->kernel).chars,
                        why->detail));
}

static enum status run_once(struct case_spec *spec, struct tune_candidate *entry, const char *out,
                            uint64_t *ns, struct error *err)
{
    struct tune_runner runner = runner_for(spec, entry, out);
    TRY(tune_run(spec->run, &runner, 1, err));
    if (runner.error.status != STATUS_OK)
        disqualify(spec, entry, CANDIDATE_FAILED, &runner.error);
    *ns = runner.ns;
    return STATUS_OK;
}

static enum status time_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                              uint64_t *ns, struct error *err)
{
    struct case_spec *spec = CONTAINER_OF(runner, struct case_spec, runner);
    TRY(wake(spec, err));
    TRY(run_once(spec, entry, "c0", ns, err));
    spec->run->busy_ns = clock_ns();
    return STATUS_OK;
}

/* The smaller operand is replaced, so that no result which is left in pooled memory can pass. */
static enum status prepare_check(struct case_spec *spec, struct error *err)
{
    bool a_is_smaller = array_bytes(&spec->a.type) <= array_bytes(&spec->b.type);
    struct input *fresh = a_is_smaller ? &spec->a : &spec->b;
    uint64_t unused_ns = 0;
    fresh->seed = random_bits(fresh->seed, 0);
    TRY(buffer_io_upload(spec->run->client, a_is_smaller ? "a" : "b", fresh, &unused_ns, err));

    const struct matmul_winner *product = &spec->tuning->winner;
    struct tolerance tolerance =
        matmul_tolerance(product->dtype, product->precision == PRECISION_FAST);
    spec->result.tolerance = tolerance.relative;
    spec->check = matmul_check_create(&spec->a, &spec->b, tolerance);
    if (!spec->check)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reference");
    uint64_t start_ns = clock_ns();
    while (!matmul_check_prepare(spec->check))
        TRY(engine_client_check(spec->run->client, err));
    spec->result.cpu_ms = timing_once(clock_ns() - start_ns);
    return STATUS_OK;
}

static enum status check_chunk(void *context, const void *elements, size_t count, struct error *err)
{
    return matmul_check_feed(context, elements, count, err);
}

/* Each right result keeps its memory until all are checked, for the same reason. */
static enum status check_entry(struct tune_runner_ops *runner, struct tune_candidate *entry,
                               size_t place, struct error *err)
{
    struct case_spec *spec = CONTAINER_OF(runner, struct case_spec, runner);
    const char out[] = {'c', (char)('0' + place), '\0'};
    uint64_t ns = 0;
    if (!spec->check)
        TRY(prepare_check(spec, err));
    TRY(run_once(spec, entry, out, &ns, err));
    if (entry->result == CANDIDATE_FAILED)
        return STATUS_OK;

    matmul_check_rewind(spec->check);
    spec->download_ns = 0;
    enum status status = buffer_io_download(spec->run->client, out, check_chunk, spec->check,
                                            &spec->download_ns, err);
    if (status == STATUS_OK)
        status = matmul_check_finish(spec->check, &entry->max_error, err);
    if (status != STATUS_INTERNAL)
        return status;
    disqualify(spec, entry, CANDIDATE_WRONG, err);
    return STATUS_OK;
}

static bool wants_more(struct tune_runner_ops *runner, uint64_t rounds)
{
    struct case_spec *spec = CONTAINER_OF(runner, struct case_spec, runner);
    const struct bench_options *options = &spec->run->options;
    if (rounds == 1) /* The first round includes waking the device. */
        spec->final_end_ns = clock_ns() + FINAL_NS;
    if (options->iters)
        return rounds < options->iters;
    return rounds < MIN_ROUNDS || (rounds < (options->quick ? QUICK_MAX_ROUNDS : MAX_ROUNDS) &&
                                   clock_ns() < spec->final_end_ns);
}

static enum status compile_all(struct case_spec *spec, struct arena *arena, struct error *err)
{
    struct tune_selection *selection = &spec->tuning->selection;
    struct tune_runner *runners = ARENA_NEW(arena, struct tune_runner, selection->count);
    for (size_t i = 0; i < selection->count; i++)
        runners[i] = runner_for(spec, &selection->entries[i], "c0");
    /* A CPU's driver compiles at the dispatch, and many in one submission would pass for a hang. */
    size_t together = spec->run->caps->type == DEVICE_CPU ? 1 : selection->count;
    for (size_t i = 0; i < selection->count; i += together)
        TRY(tune_run(spec->run, &runners[i], together, err));
    uint64_t compile_ns = 0;
    for (size_t i = 0; i < selection->count; i++) {
        compile_ns = max_u64(compile_ns, runners[i].compile_ns);
        if (runners[i].error.status != STATUS_OK)
            disqualify(spec, &selection->entries[i], CANDIDATE_FAILED, &runners[i].error);
    }
    spec->result.compile_ms = ns_to_ms(compile_ns);
    return STATUS_OK;
}

static enum status perform(struct case_spec *spec, struct arena *arena, struct error *err)
{
    struct suite_run *run = spec->run;
    uint64_t unused_ns = 0;
    if (needs_waking(run))
        TRY(buffer_io_upload(run->client, "wake",
                             &(struct input){.type = {DTYPE_F32, {2, {WAKE_SIDE, WAKE_SIDE}}}},
                             &unused_ns, err));
    TRY(buffer_io_upload(run->client, "a", &spec->a, &spec->upload_ns, err));
    TRY(buffer_io_upload(run->client, "b", &spec->b, &spec->upload_ns, err));
    TRY(compile_all(spec, arena, err));
    run_progress(run, 0.5);
    TRY(tune_select(&spec->tuning->selection, &spec->runner, err));
    if (spec->tuning->selection.winner)
        return STATUS_OK;
    return error_set(err, spec->fault.status, "no kernel is fit for %s: %s", spec->result.name,
                     spec->fault.detail);
}

static void describe(struct case_spec *spec)
{
    struct suite_run *run = spec->run;
    struct bench_case *result = &spec->result;
    const struct matmul_winner *product = &spec->tuning->winner;
    const char *batch = product->batch > 1 ? run_printf(run, "%" PRIu32 "x", product->batch) : "";
    result->name = run_printf(run, "tune_%s%" PRIu32 "x%" PRIu32 "x%" PRIu32, batch, product->m,
                              product->k, product->n);
    result->category = "tune";
    result->variant = matmul_precision_names[product->precision];
    result->dtype = product->dtype;
    result->detail = run_printf(run, "%s %s @ %s, precision %s", dtype_name(result->dtype),
                                shape_text(&spec->a.type.shape).chars,
                                shape_text(&spec->b.type.shape).chars, result->variant);
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = spec->a.type.shape;
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = spec->b.type.shape;
    result->tuning = spec->tuning;
}

static void report_winner(struct case_spec *spec)
{
    struct bench_case *result = &spec->result;
    struct matmul_winner *product = &spec->tuning->winner;
    const struct tune_candidate *winner = spec->tuning->selection.winner;
    product->kernel = winner->kernel;
    result->kernel = run_printf(spec->run, "%s", matmul_kernel_name(winner->kernel).chars);
    if (spec->tuning->selection.too_noisy)
        run_note(
            spec->run, &result->notes,
            "the times are too noisy to trust, so the present kernel stays; tune again when the "
            "machine is idle");
    result->iterations = spec->tuning->selection.rounds;
    result->compute_ms = winner->timing;
    result->upload_ms = timing_once(spec->upload_ns);
    result->download_ms = timing_once(spec->download_ns);
    result->verified = true;
    result->max_error = winner->max_error;

    double m = product->m, k = product->k, n = product->n, batch = product->batch;
    double bytes = batch * (m * k + k * n + m * n) * (double)dtype_size(product->dtype);
    result->gflops = timing_giga_rate(winner->timing, 2 * batch * m * k * n);
    result->gb_per_s = timing_giga_rate(winner->timing, bytes);
    *ARRAY_PUSH(&spec->run->arena, &spec->run->report.cases) = *result;
}

static struct input input_of(const struct matmul_winner *product, uint64_t rows, uint64_t columns,
                             uint64_t seed)
{
    struct shape matrix = {2, {rows, columns}}, stack = {3, {product->batch, rows, columns}};
    return (struct input){{product->dtype, product->batch > 1 ? stack : matrix}, seed};
}

static struct bench_tuning *enter_kernels(struct suite_run *run, const struct tuning *present,
                                          const struct matmul_winner *product, struct arena *arena)
{
    struct tune_kernels kernels =
        tune_kernels_choose(run->caps, present, product, run->options.quick, arena);
    struct bench_tuning *tuning = ARENA_NEW(&run->arena, struct bench_tuning, 1);
    tuning->winner = *product;
    tuning->selection.count = kernels.count;
    tuning->selection.entries = ARENA_NEW(&run->arena, struct tune_candidate, kernels.count);
    for (size_t i = 0; i < kernels.count; i++)
        tuning->selection.entries[i].kernel = kernels.items[i];
    return tuning;
}

static enum status run_case(struct suite_run *run, const struct tuning *present,
                            const struct matmul_winner *product, struct error *err)
{
    struct arena arena = {0};
    struct case_spec spec = {
        .runner = {time_entry, check_entry, wants_more},
        .run = run,
        .tuning = enter_kernels(run, present, product, &arena),
        .a = input_of(product, product->m, product->k, random_bits(run->case_index, 0)),
        .b = input_of(product, product->k, product->n, random_bits(run->case_index, 1)),
    };
    describe(&spec);
    enum status status = perform(&spec, &arena, err);
    buffer_io_free_all(run->client);
    if (spec.check)
        matmul_check_destroy(spec.check);
    arena_free(&arena);
    if (status == STATUS_OK)
        report_winner(&spec);
    return status;
}

static enum status read_tuning(const struct call *call)
{
    tuning_holder_read(call->engine, call->context);
    return STATUS_OK;
}

enum status tune_suite_check(const struct suite_run *run, struct error *err)
{
    struct arena arena = {0};
    struct tune_cases cases;
    enum status status =
        tune_cases_choose(&run->options, run->caps, run->memory_limit, &arena, &cases, err);
    arena_free(&arena);
    return status;
}

enum status tune_suite_run(struct suite_run *run, struct error *err)
{
    struct tune_cases cases;
    TRY(tune_cases_choose(&run->options, run->caps, run->memory_limit, &run->arena, &cases, err));
    if (cases.too_large)
        run_note(run, &run->report.notes,
                 run_printf(run, "products that do not fit in the memory limit were left out: %zu",
                            cases.too_large));
    struct tuning present;
    engine_client_insist(run->client, read_tuning, &present);
    engine_client_set_deadline(run->client, run->deadline_ns);

    run->case_count = cases.products.count;
    for (; run->case_index < run->case_count; run->case_index++)
        TRY(run_case(run, &present, &cases.products.items[run->case_index], err));
    return STATUS_OK;
}
