/* Takes the library through its calls on a real daemon, in the environment's locale. The
 * end-to-end suite runs it as client_tour URL NAMESPACE, and checks the buffers that it leaves. */
#include <locale.h>
#include <string.h>

#include "check.h"

static void round_trip(gpuserve_client *client, const char *name, size_t rank,
                       const uint64_t *shape)
{
    size_t count = 1;
    for (size_t i = 0; i < rank; i++)
        count *= shape[i];
    float *values = calloc(count + 1, sizeof *values);
    CHECK(values != NULL);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)i + 0.5F;
    size_t size = count * sizeof *values;

    gpuserve_put_params params = {
        .struct_size = sizeof params, .dtype = GPUSERVE_DTYPE_F32, .rank = rank, .shape = shape};
    CALL(gpuserve_buffer_put(client, name, values, size, &params));

    gpuserve_buffer_info info = {.struct_size = sizeof info};
    CALL(gpuserve_buffer_describe(client, name, &info));
    CHECK(info.dtype == GPUSERVE_DTYPE_F32 && info.rank == rank && info.bytes == size);

    gpuserve_tensor *tensor;
    CALL(gpuserve_buffer_get(client, name, NULL, &tensor));
    CHECK(gpuserve_tensor_rank(tensor) == rank && gpuserve_tensor_bytes(tensor) == size);
    for (size_t i = 0; i < rank; i++)
        CHECK(gpuserve_tensor_shape(tensor)[i] == shape[i] && info.shape[i] == shape[i]);
    CHECK(size == 0 || memcmp(gpuserve_tensor_data(tensor), values, size) == 0);
    gpuserve_tensor_close(tensor);
    free(values);
}

static void read_converted_by_columns(gpuserve_client *client)
{
    gpuserve_get_params params = {
        .struct_size = sizeof params, .dtype = GPUSERVE_DTYPE_F64, .order = GPUSERVE_ORDER_F};
    gpuserve_tensor *tensor;
    CALL(gpuserve_buffer_get(client, "tall", &params, &tensor));
    CHECK(gpuserve_tensor_dtype(tensor) == GPUSERVE_DTYPE_F64);
    CHECK(gpuserve_tensor_shape(tensor)[0] == 1200);
    CHECK(((const double *)gpuserve_tensor_data(tensor))[1] == 3.5);
    gpuserve_tensor_close(tensor);
}

static void run_a_job(gpuserve_client *client)
{
    gpuserve_job *job;
    gpuserve_tensor *result;
    CALL(gpuserve_job_submit(client, "{\"op\":\"matmul\",\"a\":[[0.5]],\"b\":[[2.5]]}", 1, &job));
    CALL(gpuserve_job_wait(client, job, GPUSERVE_WAIT_FOREVER));
    CALL(gpuserve_job_output(client, job, "result", &result));
    CHECK(*(const float *)gpuserve_tensor_data(result) == 1.25F);
    gpuserve_tensor_close(result);
    gpuserve_job_close(job);
}

static void cancel_a_job(gpuserve_client *client)
{
    const char *endless = "{\"op\":\"bench\",\"suite\":\"matmul\",\"size\":512,\"iters\":1000000}";
    gpuserve_job *job;
    CALL(gpuserve_job_submit(client, endless, 0, &job));
    CALL(gpuserve_job_cancel(client, job));
    CALL(gpuserve_job_wait(client, job, GPUSERVE_WAIT_FOREVER));
    CHECK(gpuserve_job_result(client, job) == GPUSERVE_ERROR_CANCELLED);
    gpuserve_job_close(job);
}

static void be_refused(gpuserve_client *client)
{
    gpuserve_tensor *tensor;
    gpuserve_job *job;
    CALL(gpuserve_buffer_free(client, "large"));
    CHECK(gpuserve_buffer_get(client, "large", NULL, &tensor) == GPUSERVE_ERROR_NOT_FOUND);
    CHECK(gpuserve_job_submit(client, "{\"op\":\"matmul\",\"a\":\"tall\",\"b\":\"tall\"}", 0,
                              &job) == GPUSERVE_ERROR_SHAPE_MISMATCH);
    CHECK(strcmp(gpuserve_client_error_pointer(client), "/b") == 0);
}

int main(int argc, char **argv)
{
    if (argc != 3 || !setlocale(LC_ALL, ""))
        return EXIT_FAILURE;
    gpuserve_client_params params = {
        .struct_size = sizeof params, .url = argv[1], .namespace_name = argv[2]};
    gpuserve_client *client;
    gpuserve_status status = gpuserve_client_open(&params, &client);
    CALL(status);

    round_trip(client, "tall", 2, (uint64_t[]){1200, 3});
    round_trip(client, "scalar", 0, NULL);
    round_trip(client, "empty", 2, (uint64_t[]){0, 7});
    round_trip(client, "large", 1, (uint64_t[]){3000017});
    read_converted_by_columns(client);
    run_a_job(client);
    cancel_a_job(client);
    be_refused(client);
    gpuserve_client_close(client);

    printf("%.1f\n", 0.5); /* Shows which locale was in force, and that it still is. */
    return EXIT_SUCCESS;
}
