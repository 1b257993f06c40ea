/* Streams blocks of rows through a layer, with several in flight, so that the device works on one
 * while the next is uploaded. Prints each block's sum. Usage: example_pipeline [URL] */
#include <gpuserve.h>
#include <stdio.h>

enum { BLOCKS = 10, IN_FLIGHT = 4, ROWS = 32, WIDTH = 64 };

static gpuserve_status put_filled(gpuserve_client *client, const char *name, size_t rows,
                                  float value)
{
    static float values[WIDTH * WIDTH];
    for (size_t i = 0; i < rows * WIDTH; i++)
        values[i] = value;
    gpuserve_put_params params = {
        .struct_size = sizeof params,
        .dtype = GPUSERVE_DTYPE_F32,
        .rank = 2,
        .shape = (uint64_t[]){rows, WIDTH},
        .ttl_ms = 60000, /* The daemon tidies up after us. */
    };
    return gpuserve_buffer_put(client, name, values, rows * WIDTH * sizeof *values, &params);
}

/* One name serves every block: a job keeps what its names stood for when it was accepted. */
static gpuserve_status start_block(gpuserve_client *client, const gpuserve_ops *layer, int block,
                                   gpuserve_job **out)
{
    gpuserve_status status = put_filled(client, "example.x", ROWS, (float)block);
    return status == GPUSERVE_OK ? gpuserve_ops_submit(client, layer, NULL, 0, out) : status;
}

static gpuserve_status finish_block(gpuserve_client *client, gpuserve_job **job)
{
    gpuserve_tensor *sum = NULL;
    gpuserve_status status = gpuserve_job_wait(client, *job, GPUSERVE_WAIT_FOREVER);
    if (status == GPUSERVE_OK)
        status = gpuserve_job_output(client, *job, "result", &sum);
    if (status == GPUSERVE_OK)
        printf("%.0f, in %.3f ms on the device\n", *(const float *)gpuserve_tensor_data(sum),
               gpuserve_job_time_ms(*job, GPUSERVE_TIMING_GPU));
    gpuserve_tensor_close(sum);
    gpuserve_job_close(*job);
    *job = NULL;
    return status;
}

static gpuserve_status stream_blocks(gpuserve_client *client)
{
    gpuserve_ops *layer = gpuserve_ops_open();
    GPUSERVE_ADD(layer, matmul, .a.name = "example.x", .b.name = "example.w", .out = "_h");
    GPUSERVE_ADD(layer, map, .expr = "relu(_h - 64)", .out = "_y");
    GPUSERVE_ADD(layer, reduce, .fn = "sum", .x.name = "_y");

    gpuserve_job *jobs[IN_FLIGHT] = {NULL};
    gpuserve_status status = put_filled(client, "example.w", WIDTH, 0.5F);
    for (int block = 0; status == GPUSERVE_OK && block < BLOCKS + IN_FLIGHT; block++) {
        gpuserve_job **slot = &jobs[block % IN_FLIGHT];
        if (*slot)
            status = finish_block(client, slot);
        if (status == GPUSERVE_OK && block < BLOCKS)
            status = start_block(client, layer, block, slot);
    }

    for (int i = 0; i < IN_FLIGHT; i++)
        gpuserve_job_close(jobs[i]);
    gpuserve_ops_close(layer);
    return status;
}

int main(int argc, char **argv)
{
    gpuserve_client_params params = {
        .struct_size = sizeof params,
        .url = argc > 1 ? argv[1] : NULL,
        .retry_ms = 5000, /* Rides out a full queue. */
    };
    gpuserve_client *client;
    gpuserve_status status = gpuserve_client_open(&params, &client);
    if (status == GPUSERVE_OK)
        status = stream_blocks(client);

    if (status != GPUSERVE_OK)
        fprintf(stderr, "%s: %s\n", gpuserve_status_name(status), gpuserve_client_error(client));
    gpuserve_client_close(client);
    return status == GPUSERVE_OK ? 0 : 1;
}
