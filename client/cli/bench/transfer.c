/* The transfer suite: a product from host memory to host memory, and plain uploads and downloads.
 */
#include <inttypes.h>
#include <string.h>

#include "cli/bench/product.h"
#include "proto/text/text.h"

static const uint64_t default_sizes[] = {256, 512, 1024, 2048};
enum {
    QUICK_SIZE_COUNT = 2,
    PLAIN_SIZE = 8192,
    QUICK_PLAIN_SIZE = 2048,
    PLAIN_MATRICES = 2, /* The old version, and the new. */
    SLOWEST_MS = 500,   /* Default sizes whose product would take longer are left out. */
    WORK_PER_SIZE_STEP = 8,
};

enum stage { ALLOCATE, UPLOAD, WALL, DOWNLOAD, COMPUTE, TOTAL, STAGE_COUNT };
static const char *const stage_keys[STAGE_COUNT] = {
    "allocate_ms", "upload_ms", "wall_ms", "download_ms", "compute_ms", "total_ms",
};

struct trial {
    struct run *run;
    struct samples stages[STAGE_COUNT];
    struct job_set set;
    gpuserve_tensor *result;
    double mark_ms; /* When the present stage began. */
};

static void trial_free(struct trial *trial)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        samples_free(&trial->stages[i]);
    job_set_free(&trial->set);
    gpuserve_tensor_close(trial->result);
}

static void begin_iteration(struct trial *trial, uint64_t done)
{
    uint64_t iters = trial->run->options.iters;
    run_show_progress(trial->run, iters ? (double)done / (double)iters : 0);
    gpuserve_tensor_close(trial->result);
    trial->result = NULL;
    job_set_free(&trial->set);
    trial->mark_ms = clock_ms();
}

static void end_stage(struct trial *trial, enum stage stage)
{
    double now_ms = clock_ms();
    samples_add(&trial->stages[stage], now_ms - trial->mark_ms);
    trial->mark_ms = now_ms;
}

static enum outcome go_round(struct trial *trial, const struct product *product)
{
    double start_ms = trial->mark_ms;
    for (enum run_buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        STEP(run_put_zeros(trial->run, buffer, &product->type));
    end_stage(trial, ALLOCATE);
    STEP(product_upload(product));
    end_stage(trial, UPLOAD);
    STEP(product_run(product, &trial->set));
    end_stage(trial, WALL);
    STEP(run_download(trial->run, BUFFER_RESULT, &product->type, &trial->result));
    end_stage(trial, DOWNLOAD);
    samples_add(&trial->stages[TOTAL], trial->mark_ms - start_ms);
    samples_add(&trial->stages[COMPUTE],
                gpuserve_job_time_ms(trial->set.jobs[0], GPUSERVE_TIMING_GPU));
    return OUTCOME_DONE;
}

static enum outcome time_product(struct trial *trial, const struct product *product)
{
    double start_ms = clock_ms();
    uint64_t done = 0;
    for (; run_wants_more(trial->run, done, start_ms); done++) {
        begin_iteration(trial, done);
        STEP(go_round(trial, product));
    }

    json_t *entry = NULL;
    STEP(product_verify(product, trial->result, "transfer", "auto", &entry));
    case_set_text(entry, "name", "end_to_end_%" PRIu64, product->type.shape.dims[0]);
    case_set_text(entry, "detail", "allocate, upload, multiply and read back");
    case_set_count(entry, "iterations", done);
    for (size_t i = 0; i < TOTAL; i++)
        case_set_stage(entry, stage_keys[i], &trial->stages[i]);
    product_set_rates(product, entry,
                      case_set_stage(entry, stage_keys[TOTAL], &trial->stages[TOTAL]).p50_ms);
    return OUTCOME_DONE;
}

static enum outcome run_product(struct run *run, uint64_t size, double *each_ms)
{
    struct product product;
    struct trial trial = {.run = run};
    enum outcome outcome = product_open(run, size, &product);
    if (outcome == OUTCOME_DONE)
        outcome = time_product(&trial, &product);
    *each_ms = product.each_ms;
    trial_free(&trial);
    product_close(&product);
    return outcome;
}

static void add_plain_case(struct trial *trial, const struct array_type *type, enum stage stage)
{
    const char *way = stage == UPLOAD ? "upload" : "download";
    json_t *entry = case_begin(trial->run, "copy", way, type, 1);
    case_set_text(entry, "name", "%s_%" PRIu64, way, type->shape.dims[0]);
    case_set_text(entry, "detail", "%s", size_text(array_bytes(type)).chars);
    case_set_count(entry, "iterations", trial->stages[stage].count);
    case_set_stage(entry, stage_keys[stage], &trial->stages[stage]);
    struct bench_timing timing = case_set_stage(entry, stage_keys[TOTAL], &trial->stages[stage]);
    case_set_real(entry, "gb_per_s", timing_giga_rate(timing, (double)array_bytes(type)));
    case_set_verified(entry, 0, 0);
}

static enum outcome time_plain(struct trial *trial, const struct host_array *array)
{
    const struct array_type *type = &array->input.type;
    double start_ms = clock_ms();
    for (uint64_t done = 0; run_wants_more(trial->run, done, start_ms); done++) {
        begin_iteration(trial, done);
        STEP(run_upload(trial->run, BUFFER_A, array));
        end_stage(trial, UPLOAD);
        STEP(run_download(trial->run, BUFFER_A, type, &trial->result));
        end_stage(trial, DOWNLOAD);
        if (memcmp(gpuserve_tensor_data(trial->result), array->data, array_bytes(type)) != 0)
            return cli_fail(trial->run->cli, GPUSERVE_ERROR_INTERNAL,
                            "the bytes that came back are not those that were uploaded");
    }
    add_plain_case(trial, type, UPLOAD);
    add_plain_case(trial, type, DOWNLOAD);
    return OUTCOME_DONE;
}

static enum outcome run_plain(struct run *run, uint64_t size)
{
    struct host_array array = run_make_array(run, size, size);
    struct trial trial = {.run = run};
    enum outcome outcome = time_plain(&trial, &array);
    trial_free(&trial);
    free(array.data);
    return outcome;
}

static enum outcome run_default_sizes(struct run *run)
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

enum outcome transfer_suite_run(struct run *run)
{
    if (!run->options.size)
        return run_default_sizes(run);
    run->case_count = 3;
    double each_ms = 0;
    STEP(run_product(run, run->options.size, &each_ms));
    return run_goes_on(run) ? run_plain(run, run->options.size) : OUTCOME_DONE;
}
