/* The load suite: tiny jobs from many connections, singly and in batches. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "cli/bench/run.h"
#include "cli/bench/samples.h"
#include "cli/io/need.h"

static const uint64_t default_connections[] = {1, 8, 64};
enum {
    QUICK_CONNECTION_COUNTS = 2,
    /* libcurl takes a few descriptors for each, and 1,024 is a usual limit. */
    MAX_CONNECTIONS = 256,
    DEFAULT_BATCH = 100,
    ELEMENTS = 256,
};

/* TOTAL and WIRE are times of a request. The others are times of the last job in it. */
enum load_stage { TOTAL, WIRE, QUEUE, DEVICE, COMPUTE, STAGE_COUNT };

struct load {
    struct wire_run *run;
    uint64_t connections, batch_size;
    struct host_array x;
    atomic_bool failed; /* A connection has failed, so the others should stop. */
};

/* Each is used by one thread, until that is joined. */
struct connection {
    uint64_t sent; /* Jobs, timed or not. */
    struct load *load;
    pthread_t thread;
    gpuserve_client *client;
    gpuserve_batch *batch;
    gpuserve_job **jobs;
    gpuserve_status status;
    struct kernel_names kernel;
    double compile_ms, start_ms, end_ms;
    uint64_t executed;
    struct samples stages[STAGE_COUNT];
};

static void record(struct connection *connection, const gpuserve_job *last, double request_ms)
{
    double daemon_ms = gpuserve_job_time_ms(last, GPUSERVE_TIMING_TOTAL);
    double queue_ms = gpuserve_job_time_ms(last, GPUSERVE_TIMING_QUEUE);
    samples_add(&connection->stages[TOTAL], request_ms);
    samples_add(&connection->stages[WIRE], request_ms - daemon_ms);
    samples_add(&connection->stages[QUEUE], queue_ms);
    samples_add(&connection->stages[DEVICE], daemon_ms - queue_ms);
    samples_add(&connection->stages[COMPUTE], gpuserve_job_time_ms(last, GPUSERVE_TIMING_GPU));
}

static gpuserve_status send_request(struct connection *connection, bool timed)
{
    size_t count = connection->load->batch_size;
    gpuserve_job **jobs = connection->jobs;
    double start_ms = clock_ms();
    gpuserve_status status =
        gpuserve_batch_submit(connection->client, connection->batch, GPUSERVE_WAIT_FOREVER, jobs);
    if (status != GPUSERVE_OK)
        return status;
    connection->sent += count;
    if (timed) {
        record(connection, jobs[count - 1], clock_ms() - start_ms);
    } else {
        connection->kernel = kernel_names_of(jobs[0]);
        connection->compile_ms = gpuserve_job_time_ms(jobs[0], GPUSERVE_TIMING_COMPILE);
    }
    for (size_t i = 0; i < count; i++) {
        if (status == GPUSERVE_OK)
            status = gpuserve_job_result(connection->client, jobs[i]);
        connection->executed += timed && status == GPUSERVE_OK;
        gpuserve_job_close(jobs[i]);
    }
    return status;
}

static void send_requests(struct connection *connection, bool shows_progress)
{
    struct load *load = connection->load;
    uint64_t iters = load->run->options.iters;
    connection->start_ms = clock_ms();
    for (uint64_t done = 0; !load->failed && run_wants_more(load->run, done, connection->start_ms);
         done++) {
        connection->status = send_request(connection, true);
        if (connection->status != GPUSERVE_OK)
            load->failed = true;
        if (shows_progress)
            run_show_progress(load->run, iters ? (double)done / (double)iters : 0);
    }
    connection->end_ms = clock_ms();
}

static void *run_thread(void *context)
{
    send_requests(context, false);
    return NULL;
}

/* Also connects, and compiles the kernel, by a request that is not timed. */
static enum outcome open_connection(struct load *load, struct connection *out)
{
    struct wire_run *run = load->run;
    assert(load->batch_size > 0);
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, map, .expr = "x + 1", .out = run_buffer(run, BUFFER_RESULT),
                 .inputs =
                     GPUSERVE_LIST(gpuserve_input, {"x", {.name = run_buffer(run, BUFFER_A)}}));
    out->load = load;
    out->batch = gpuserve_batch_open();
    for (uint64_t i = 0; i < load->batch_size; i++)
        gpuserve_batch_add(out->batch, ops, NULL);
    gpuserve_ops_close(ops);
    out->jobs = calloc(load->batch_size, sizeof(gpuserve_job *));
    need_memory(out->jobs != NULL);
    STEP(cli_open_client(run->cli, &out->client));
    return cli_check_client(run->cli, out->client, send_request(out, false));
}

static void close_connection(struct connection *connection)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        samples_free(&connection->stages[i]);
    free(connection->jobs);
    gpuserve_batch_close(connection->batch);
    gpuserve_client_close(connection->client);
}

/* Runs each connection on a thread of its own. The first runs on the calling thread. */
static enum outcome drive(struct load *load, struct connection *all)
{
    const struct cli *cli = load->run->cli;
    size_t started = 1;
    while (started < load->connections &&
           pthread_create(&all[started].thread, NULL, run_thread, &all[started]) == 0)
        started++;
    if (started < load->connections)
        load->failed = true;
    send_requests(all, true);
    for (size_t i = 1; i < started; i++)
        pthread_join(all[i].thread, NULL);

    if (started < load->connections)
        return cli_fail(cli, GPUSERVE_ERROR_HOST_MEMORY,
                        "only %zu threads could be started; ask for fewer connections", started);
    for (size_t i = 0; i < started; i++)
        STEP(cli_check_client(cli, all[i].client, all[i].status));
    return OUTCOME_DONE;
}

/* Errors are relative to |x| + 1. */
static enum outcome verify(const struct load *load, double tolerance, double *max_error)
{
    const struct input *x = &load->x.input;
    gpuserve_tensor *result = NULL;
    double values[ELEMENTS];
    enum outcome outcome = run_download(load->run, BUFFER_RESULT, &x->type, &result);
    if (outcome == OUTCOME_DONE)
        dtype_convert(values, DTYPE_F64, gpuserve_tensor_data(result), x->type.dtype, ELEMENTS);
    gpuserve_tensor_close(result);
    for (size_t i = 0; outcome == OUTCOME_DONE && i < ELEMENTS; i++) {
        double input = input_at(x, i), error = fabs(values[i] - (input + 1)) / (fabs(input) + 1);
        if (!(error <= tolerance))
            return cli_fail(load->run->cli, GPUSERVE_ERROR_INTERNAL,
                            "the device's sum is wrong: element %zu is %.9g, and not %.9g", i,
                            values[i], input + 1);
        *max_error = fmax(*max_error, error);
    }
    return outcome;
}

/* Gathers the other connections' samples in the first one, and reports them. */
static void add_case(const struct load *load, struct connection *all, double max_error,
                     double tolerance)
{
    for (struct connection *other = all + 1; other < all + load->connections; other++) {
        for (size_t i = 0; i < STAGE_COUNT; i++)
            samples_move(&all->stages[i], &other->stages[i]);
        all->executed += other->executed;
        all->start_ms = fmin(all->start_ms, other->start_ms);
        all->end_ms = fmax(all->end_ms, other->end_ms);
    }
    struct bench_timing stages[STAGE_COUNT];
    for (size_t i = 0; i < STAGE_COUNT; i++)
        stages[i] = samples_timing(&all->stages[i]);
    struct bench_field fields[] = {
        {"connections", .figure = (double)load->connections},
        {"batch", .figure = (double)load->batch_size},
        {"jobs_per_s", .figure = (double)all->executed * 1e3 / (all->end_ms - all->start_ms)},
        {"wire_ms", .stage = &stages[WIRE]},
        {"queue_ms", .stage = &stages[QUEUE]},
        {"device_ms", .stage = &stages[DEVICE]},
    };
    struct phrase name = phrase("load_%" PRIu64 "x%" PRIu64, load->connections, load->batch_size);
    struct phrase detail = phrase("x + 1; connections: %" PRIu64 ", jobs in a request: %" PRIu64,
                                  load->connections, load->batch_size);
    struct bench_case entry = {
        .name = name.chars,
        .category = "load",
        .detail = detail.chars,
        .variant = load->batch_size > 1 ? "batch" : "single",
        .kernel = all->kernel.chars,
        .iterations = stages[TOTAL].samples,
        .fields = {fields, COUNT_OF(fields)},
        .compute_ms = stages[COMPUTE],
        .total_ms = stages[TOTAL],
        .compile_ms = all->compile_ms,
        .max_error = max_error,
        .tolerance = tolerance,
        .jobs = {stages[TOTAL].samples * load->batch_size, all->executed},
    };
    run_add_case(load->run, entry, &load->x.input.type, 1);
}

static enum outcome perform(struct load *load, struct connection *all)
{
    struct wire_run *run = load->run;
    const struct array_type *type = &load->x.input.type;
    STEP(run_upload(run, BUFFER_A, &load->x));
    for (size_t i = 0; i < load->connections; i++) {
        if (!run_goes_on(run))
            return OUTCOME_DONE;
        STEP(open_connection(load, &all[i]));
    }
    /* Clear the result, so that what the untimed requests left cannot pass the check. */
    STEP(run_put_zeros(run, BUFFER_RESULT, type));
    STEP(drive(load, all));

    double tolerance = type->dtype == DTYPE_F16 ? 1e-3 : 1e-4, max_error = 0;
    STEP(verify(load, tolerance, &max_error));
    add_case(load, all, max_error, tolerance);
    return OUTCOME_DONE;
}

static enum outcome run_case(struct wire_run *run, uint64_t connections, uint64_t batch_size)
{
    struct load load = {.run = run, .connections = connections, .batch_size = batch_size};
    load.x = run_make_array(run, 1, ELEMENTS);
    struct connection *all = calloc(connections, sizeof *all);
    need_memory(all != NULL);
    enum outcome outcome = perform(&load, all);
    for (size_t i = 0; i < connections; i++) {
        run->own_jobs += all[i].sent;
        close_connection(&all[i]);
    }
    free(all);
    free(load.x.data);
    return outcome;
}

static enum outcome check_limit(const struct wire_run *run, const char *what, uint64_t value,
                                uint64_t limit)
{
    if (value <= limit)
        return OUTCOME_DONE;
    return cli_fail(run->cli, GPUSERVE_ERROR_TOO_LARGE,
                    "%s is %" PRIu64 " and the limit is %" PRIu64 ": ask for fewer", what, value,
                    limit);
}

enum outcome load_suite_run(struct wire_run *run)
{
    const struct bench_options *given = &run->options;
    const uint64_t *connections = given->connections ? &given->connections : default_connections;
    size_t count = given->quick ? QUICK_CONNECTION_COUNTS : COUNT_OF(default_connections);
    count = given->connections ? 1 : count;
    uint64_t most = connections[count - 1], batch = given->batch ? given->batch : DEFAULT_BATCH;
    STEP(check_limit(run, "connections", most, MAX_CONNECTIONS));
    STEP(check_limit(run, "batch", batch, run_limit(run, "max_batch")));
    STEP(check_limit(run, "connections times batch", most * batch, run_limit(run, "max_queue")));

    run->case_count = batch > 1 ? 2 * count : count;
    for (size_t i = 0; i < run->case_count && run_goes_on(run); i++)
        STEP(run_case(run, connections[i % count], i < count ? 1 : batch));
    return OUTCOME_DONE;
}
