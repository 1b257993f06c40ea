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
struct trial {
    struct contest_umpire umpire;
    struct run *run;
    struct bench_tuning *tuning;
    struct input a, b;
    struct matmul_check *check;
    uint64_t final_end_ns, upload_ns, download_ns;
    struct error fault; /* The last kernel's that had one. */
    struct bench_case result;
};

static bool needs_waking(const struct run *run)
{
    return run->caps->type != DEVICE_CPU && run->memory_limit >= WAKE_MEMORY;
}

static enum status wake(struct trial *trial, struct error *err)
{
    struct run *run = trial->run;
    if (!needs_waking(run))
        return STATUS_OK;
    uint64_t now_ns = clock_ns();
    uint64_t wake_ns = min_u64((now_ns - run->busy_ns) / IDLE_PER_WAKE, MAX_WAKE_NS);
    while (wake_ns >= NS_PER_MS && clock_ns() < now_ns + wake_ns) {
        struct tune_runner runners[WAKE_JOBS];
        for (size_t i = 0; i < WAKE_JOBS; i++)
            runners[i] = (struct tune_runner){
                .precision = PRECISION_STRICT, .a = "wake", .b = "wake", .out = "woken"};
        TRY(tune_heat(run, runners, WAKE_JOBS, err));
    }
    return STATUS_OK;
}

static struct tune_runner runner_for(const struct trial *trial, const struct contest_entry *entry,
                                     const char *out)
{
    return (struct tune_runner){.kernel = entry->kernel,
                                .precision = trial->tuning->winner.precision,
                                .a = "a",
                                .b = "b",
                                .out = out};
}

static void disqualify(struct trial *trial, struct contest_entry *entry,
                       enum contest_standing standing, const struct error *why)
{
    entry->standing = standing;
    trial->fault = *why;
    run_note(trial->run, &trial->result.notes,
             run_printf(trial->run, "%s cannot win: %s", matmul_kernel_name(entry->kernel).chars,
                        why->detail));
}

static enum status run_once(struct trial *trial, struct contest_entry *entry, const char *out,
                            uint64_t *ns, struct error *err)
{
    struct tune_runner runner = runner_for(trial, entry, out);
    TRY(tune_heat(trial->run, &runner, 1, err));
    if (runner.error.status != STATUS_OK)
        disqualify(trial, entry, STANDING_FAILED, &runner.error);
    *ns = runner.ns;
    return STATUS_OK;
}

static enum status time_entry(struct contest_umpire *umpire, struct contest_entry *entry,
                              uint64_t *ns, struct error *err)
{
    struct trial *trial = CONTAINER_OF(umpire, struct trial, umpire);
    TRY(wake(trial, err));
    TRY(run_once(trial, entry, "c0", ns, err));
    trial->run->busy_ns = clock_ns();
    return STATUS_OK;
}

/* The smaller operand is replaced, so that no result which is left in pooled memory can pass. */
static enum status prepare_check(struct trial *trial, struct error *err)
{
    bool a_is_smaller = array_bytes(&trial->a.type) <= array_bytes(&trial->b.type);
    struct input *fresh = a_is_smaller ? &trial->a : &trial->b;
    uint64_t unused_ns = 0;
    fresh->seed = random_bits(fresh->seed, 0);
    TRY(stream_upload(trial->run->proxy, a_is_smaller ? "a" : "b", fresh, &unused_ns, err));

    const struct matmul_winner *product = &trial->tuning->winner;
    struct tolerance tolerance =
        matmul_tolerance(product->dtype, product->precision == PRECISION_FAST);
    trial->result.tolerance = tolerance.relative;
    trial->check = matmul_check_create(&trial->a, &trial->b, tolerance);
    if (!trial->check)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reference");
    uint64_t start_ns = clock_ns();
    while (!matmul_check_prepare(trial->check))
        TRY(proxy_check(trial->run->proxy, err));
    trial->result.cpu_ms = timing_once(clock_ns() - start_ns);
    return STATUS_OK;
}

static enum status check_chunk(void *context, const void *elements, size_t count, struct error *err)
{
    return matmul_check_feed(context, elements, count, err);
}

/* Each right result keeps its memory until all are checked, for the same reason. */
static enum status check_entry(struct contest_umpire *umpire, struct contest_entry *entry,
                               size_t place, struct error *err)
{
    struct trial *trial = CONTAINER_OF(umpire, struct trial, umpire);
    const char out[] = {'c', (char)('0' + place), '\0'};
    uint64_t ns = 0;
    if (!trial->check)
        TRY(prepare_check(trial, err));
    TRY(run_once(trial, entry, out, &ns, err));
    if (entry->standing == STANDING_FAILED)
        return STATUS_OK;

    matmul_check_rewind(trial->check);
    trial->download_ns = 0;
    enum status status = stream_download(trial->run->proxy, out, check_chunk, trial->check,
                                         &trial->download_ns, err);
    if (status == STATUS_OK)
        status = matmul_check_finish(trial->check, &entry->max_error, err);
    if (status != STATUS_INTERNAL)
        return status;
    disqualify(trial, entry, STANDING_WRONG, err);
    return STATUS_OK;
}

static bool wants_more(struct contest_umpire *umpire, uint64_t rounds)
{
    struct trial *trial = CONTAINER_OF(umpire, struct trial, umpire);
    const struct bench_options *options = &trial->run->options;
    if (rounds == 1) /* The first round includes waking the device. */
        trial->final_end_ns = clock_ns() + FINAL_NS;
    if (options->iters)
        return rounds < options->iters;
    return rounds < MIN_ROUNDS || (rounds < (options->quick ? QUICK_MAX_ROUNDS : MAX_ROUNDS) &&
                                   clock_ns() < trial->final_end_ns);
}

static enum status compile_all(struct trial *trial, struct arena *arena, struct error *err)
{
    struct contest *contest = &trial->tuning->contest;
    struct tune_runner *runners = ARENA_NEW(arena, struct tune_runner, contest->count);
    for (size_t i = 0; i < contest->count; i++)
        runners[i] = runner_for(trial, &contest->entries[i], "c0");
    /* A CPU's driver compiles at the dispatch, and many in one submission would pass for a hang. */
    size_t together = trial->run->caps->type == DEVICE_CPU ? 1 : contest->count;
    for (size_t i = 0; i < contest->count; i += together)
        TRY(tune_heat(trial->run, &runners[i], together, err));
    uint64_t compile_ns = 0;
    for (size_t i = 0; i < contest->count; i++) {
        compile_ns = max_u64(compile_ns, runners[i].compile_ns);
        if (runners[i].error.status != STATUS_OK)
            disqualify(trial, &contest->entries[i], STANDING_FAILED, &runners[i].error);
    }
    trial->result.compile_ms = ns_to_ms(compile_ns);
    return STATUS_OK;
}

static enum status perform(struct trial *trial, struct arena *arena, struct error *err)
{
    struct run *run = trial->run;
    uint64_t unused_ns = 0;
    if (needs_waking(run))
        TRY(stream_upload(run->proxy, "wake",
                          &(struct input){.type = {DTYPE_F32, {2, {WAKE_SIDE, WAKE_SIDE}}}},
                          &unused_ns, err));
    TRY(stream_upload(run->proxy, "a", &trial->a, &trial->upload_ns, err));
    TRY(stream_upload(run->proxy, "b", &trial->b, &trial->upload_ns, err));
    TRY(compile_all(trial, arena, err));
    run_progress(run, 0.5);
    TRY(contest_decide(&trial->tuning->contest, &trial->umpire, err));
    if (trial->tuning->contest.winner)
        return STATUS_OK;
    return error_set(err, trial->fault.status, "no kernel is fit for %s: %s", trial->result.name,
                     trial->fault.detail);
}

static void describe(struct trial *trial)
{
    struct run *run = trial->run;
    struct bench_case *result = &trial->result;
    const struct matmul_winner *product = &trial->tuning->winner;
    const char *batch = product->batch > 1 ? run_printf(run, "%" PRIu32 "x", product->batch) : "";
    result->name = run_printf(run, "tune_%s%" PRIu32 "x%" PRIu32 "x%" PRIu32, batch, product->m,
                              product->k, product->n);
    result->category = "tune";
    result->variant = matmul_precision_names[product->precision];
    result->dtype = product->dtype;
    result->detail = run_printf(run, "%s %s @ %s, precision %s", dtype_name(result->dtype),
                                shape_text(&trial->a.type.shape).chars,
                                shape_text(&trial->b.type.shape).chars, result->variant);
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = trial->a.type.shape;
    *ARRAY_PUSH(&run->arena, &result->input_shapes) = trial->b.type.shape;
    result->tuning = trial->tuning;
}

static void report_winner(struct trial *trial)
{
    struct bench_case *result = &trial->result;
    struct matmul_winner *product = &trial->tuning->winner;
    const struct contest_entry *winner = trial->tuning->contest.winner;
    product->kernel = winner->kernel;
    result->kernel = run_printf(trial->run, "%s", matmul_kernel_name(winner->kernel).chars);
    if (trial->tuning->contest.too_noisy)
        run_note(
            trial->run, &result->notes,
            "the times are too noisy to trust, so the present kernel stays; tune again when the "
            "machine is idle");
    result->iterations = trial->tuning->contest.rounds;
    result->compute_ms = winner->timing;
    result->upload_ms = timing_once(trial->upload_ns);
    result->download_ms = timing_once(trial->download_ns);
    result->verified = true;
    result->max_error = winner->max_error;

    double m = product->m, k = product->k, n = product->n, batch = product->batch;
    double bytes = batch * (m * k + k * n + m * n) * (double)dtype_size(product->dtype);
    result->gflops = timing_giga_rate(winner->timing, 2 * batch * m * k * n);
    result->gb_per_s = timing_giga_rate(winner->timing, bytes);
    *ARRAY_PUSH(&trial->run->arena, &trial->run->report.cases) = *result;
}

static struct input input_of(const struct matmul_winner *product, uint64_t rows, uint64_t columns,
                             uint64_t seed)
{
    struct shape matrix = {2, {rows, columns}}, stack = {3, {product->batch, rows, columns}};
    return (struct input){{product->dtype, product->batch > 1 ? stack : matrix}, seed};
}

static struct bench_tuning *enter_kernels(struct run *run, const struct tuning *present,
                                          const struct matmul_winner *product, struct arena *arena)
{
    struct tune_kernels kernels =
        tune_kernels_choose(run->caps, present, product, run->options.quick, arena);
    struct bench_tuning *tuning = ARENA_NEW(&run->arena, struct bench_tuning, 1);
    tuning->winner = *product;
    tuning->contest.count = kernels.count;
    tuning->contest.entries = ARENA_NEW(&run->arena, struct contest_entry, kernels.count);
    for (size_t i = 0; i < kernels.count; i++)
        tuning->contest.entries[i].kernel = kernels.items[i];
    return tuning;
}

static enum status run_case(struct run *run, const struct tuning *present,
                            const struct matmul_winner *product, struct error *err)
{
    struct arena arena = {0};
    struct trial trial = {
        .umpire = {time_entry, check_entry, wants_more},
        .run = run,
        .tuning = enter_kernels(run, present, product, &arena),
        .a = input_of(product, product->m, product->k, random_bits(run->case_index, 0)),
        .b = input_of(product, product->k, product->n, random_bits(run->case_index, 1)),
    };
    describe(&trial);
    enum status status = perform(&trial, &arena, err);
    stream_free_all(run->proxy);
    if (trial.check)
        matmul_check_destroy(trial.check);
    arena_free(&arena);
    if (status == STATUS_OK)
        report_winner(&trial);
    return status;
}

static enum status read_tuning(const struct call *call)
{
    tuner_read(call->engine, call->context);
    return STATUS_OK;
}

enum status tune_suite_check(const struct run *run, struct error *err)
{
    struct arena arena = {0};
    struct tune_cases cases;
    enum status status =
        tune_cases_choose(&run->options, run->caps, run->memory_limit, &arena, &cases, err);
    arena_free(&arena);
    return status;
}

enum status tune_suite_run(struct run *run, struct error *err)
{
    struct tune_cases cases;
    TRY(tune_cases_choose(&run->options, run->caps, run->memory_limit, &run->arena, &cases, err));
    if (cases.too_large)
        run_note(run, &run->report.notes,
                 run_printf(run, "products that do not fit in the memory limit were left out: %zu",
                            cases.too_large));
    struct tuning present;
    proxy_insist(run->proxy, read_tuning, &present);
    proxy_set_deadline(run->proxy, run->deadline_ns);

    run->case_count = cases.products.count;
    for (; run->case_index < run->case_count; run->case_index++)
        TRY(run_case(run, &present, &cases.products.items[run->case_index], err));
    return STATUS_OK;
}
