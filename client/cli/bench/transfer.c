/* The transfer suite: a product from host memory to host memory, and plain uploads and downloads.
 */
#include <inttypes.h>
#include <string.h>

#include "cli/bench/product.h"

static const uint64_t default_sizes[] = {256, 512, 1024, 2048};
enum {
    QUICK_SIZE_COUNT = 2,
    PLAIN_SIZE = 8192,
    QUICK_PLAIN_SIZE = 2048,
    PLAIN_MATRICES = 2, /* The old version, and the new. */
    SLOWEST_MS = 500,   /* Default sizes whose product would take longer are left out. */
    WORK_PER_SIZE_STEP = 8,
};

enum transfer_stage { ALLOCATE, UPLOAD, WALL, DOWNLOAD, COMPUTE, TOTAL, STAGE_COUNT };

struct transfer_case {
    struct wire_run *run;
    struct samples stages[STAGE_COUNT];
    struct job_set set;
    gpuserve_tensor *result;
    double mark_ms; /* When the present stage began. */
};

static void transfer_case_free(struct transfer_case *timed)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        samples_free(&timed->stages[i]);
    job_set_free(&timed->set);
    gpuserve_tensor_close(timed->result);
}

static void begin_iteration(struct transfer_case *timed, uint64_t done)
{
    uint64_t iters = timed->run->options.iters;
    run_show_progress(timed->run, iters ? (double)done / (double)iters : 0);
    gpuserve_tensor_close(timed->result);
    timed->result = NULL;
    job_set_free(&timed->set);
    timed->mark_ms = clock_ms();
}

static void end_stage(struct transfer_case *timed, enum transfer_stage stage)
{
    double now_ms = clock_ms();
    samples_add(&timed->stages[stage], now_ms - timed->mark_ms);
    timed->mark_ms = now_ms;
}

static enum outcome time_round_trip(struct transfer_case *timed, const struct product *product)
{
    double start_ms = timed->mark_ms;
    for (enum run_buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        STEP(run_put_zeros(timed->run, buffer, &product->type));
    end_stage(timed, ALLOCATE);
    STEP(product_upload(product));
    end_stage(timed, UPLOAD);
    STEP(product_run(product, &timed->set));
    end_stage(timed, WALL);
    STEP(run_download(timed->run, BUFFER_RESULT, &product->type, &timed->result));
    end_stage(timed, DOWNLOAD);
    samples_add(&timed->stages[TOTAL], timed->mark_ms - start_ms);
    samples_add(&timed->stages[COMPUTE],
                gpuserve_job_time_ms(timed->set.jobs[0], GPUSERVE_TIMING_GPU));
    return OUTCOME_DONE;
}

static enum outcome time_product(struct transfer_case *timed, const struct product *product)
{
    double start_ms = clock_ms();
    uint64_t done = 0;
    for (; run_wants_more(timed->run, done, start_ms); done++) {
        begin_iteration(timed, done);
        STEP(time_round_trip(timed, product));
    }

    struct phrase name = phrase("end_to_end_%" PRIu64, product->type.shape.dims[0]);
    struct bench_timing allocate = samples_timing(&timed->stages[ALLOCATE]);
    struct bench_case entry = {
        .name = name.chars,
        .category = "transfer",
        .detail = "allocate, upload, multiply and read back",
        .variant = "auto",
        .iterations = done,
        .fields = {&(struct bench_field){"allocate_ms", .stage = &allocate}, 1},
        .compute_ms = samples_timing(&timed->stages[COMPUTE]),
        .wall_ms = samples_timing(&timed->stages[WALL]),
        .upload_ms = samples_timing(&timed->stages[UPLOAD]),
        .download_ms = samples_timing(&timed->stages[DOWNLOAD]),
        .total_ms = samples_timing(&timed->stages[TOTAL]),
    };
    return product_add_case(product, timed->result, entry, entry.total_ms.p50_ms);
}

static enum outcome run_product(struct wire_run *run, uint64_t size, double *each_ms)
{
    struct product product;
    struct transfer_case timed = {.run = run};
    enum outcome outcome = product_open(run, size, &product);
    if (outcome == OUTCOME_DONE)
        outcome = time_product(&timed, &product);
    *each_ms = product.each_ms;
    transfer_case_free(&timed);
    product_close(&product);
    return outcome;
}

static void add_plain_case(struct transfer_case *timed, const struct array_type *type,
                           enum transfer_stage stage)
{
    const char *direction = stage == UPLOAD ? "upload" : "download";
    struct phrase name = phrase("%s_%" PRIu64, direction, type->shape.dims[0]);
    struct size_text size = size_text(array_bytes(type));
    struct bench_timing timing = samples_timing(&timed->stages[stage]);
    struct bench_case entry = {
        .name = name.chars,
        .category = "copy",
        .detail = size.chars,
        .variant = direction,
        .kernel = "",
        .iterations = timing.samples,
        .total_ms = timing,
        .gb_per_s = timing_giga_rate(timing, (double)array_bytes(type)),
    };
    *(stage == UPLOAD ? &entry.upload_ms : &entry.download_ms) = timing;
    run_add_case(timed->run, entry, type, 1);
}

static enum outcome time_plain(struct transfer_case *timed, const struct host_array *array)
{
    const struct array_type *type = &array->input.type;
    double start_ms = clock_ms();
    for (uint64_t done = 0; run_wants_more(timed->run, done, start_ms); done++) {
        begin_iteration(timed, done);
        STEP(run_upload(timed->run, BUFFER_A, array));
        end_stage(timed, UPLOAD);
        STEP(run_download(timed->run, BUFFER_A, type, &timed->result));
        end_stage(timed, DOWNLOAD);
        if (memcmp(gpuserve_tensor_data(timed->result), array->data, array_bytes(type)) != 0)
            return cli_fail(timed->run->cli, GPUSERVE_ERROR_INTERNAL,
                            "the bytes that came back are not those that were uploaded");
    }
    add_plain_case(timed, type, UPLOAD);
    add_plain_case(timed, type, DOWNLOAD);
    return OUTCOME_DONE;
}

static enum outcome run_plain(struct wire_run *run, uint64_t size)
{
    struct host_array array = run_make_array(run, size, size);
    struct transfer_case timed = {.run = run};
    enum outcome outcome = time_plain(&timed, &array);
    transfer_case_free(&timed);
    free(array.data);
    return outcome;
}

static enum outcome run_default_sizes(struct wire_run *run)
{
    size_t count = run->options.quick ? QUICK_SIZE_COUNT : COUNT_OF(default_sizes);
    run->case_count = count + 2;
    double each_ms = 0;
    for (size_t i = 0; i < count && run_goes_on(run); i++) {
        bool fits = i == 0 || run_fits(run, default_sizes[i], PRODUCT_MATRICES);
        if (!fits || each_ms * WORK_PER_SIZE_STEP > run_budget_ms(run, SLOWEST_MS)) {
            run_note(run, "sizes from %" PRIu64 " were left out, as too %s for this device",
                     default_sizes[i], fits ? "slow" : "large");
            break;
        }
        STEP(run_product(run, default_sizes[i], &each_ms));
    }

    /* The products' buffers are still there. */
    uint64_t size = run->options.quick ? QUICK_PLAIN_SIZE : PLAIN_SIZE;
    while (size > default_sizes[0] && !run_fits(run, size, PLAIN_MATRICES + PRODUCT_MATRICES))
        size /= 2;
    return run_goes_on(run) ? run_plain(run, size) : OUTCOME_DONE;
}

enum outcome transfer_suite_run(struct wire_run *run)
{
    if (!run->options.size)
        return run_default_sizes(run);
    run->case_count = 3;
    double each_ms = 0;
    STEP(run_product(run, run->options.size, &each_ms));
    return run_goes_on(run) ? run_plain(run, run->options.size) : OUTCOME_DONE;
}
