/* Multiplies two matrices on a gpuserve daemon. Usage: example_matmul [URL] */
#include <gpuserve.h>
#include <stdio.h>

enum { M = 2, K = 3, N = 2 };

static gpuserve_status put_matrix(gpuserve_client *client, const char *name, const float *values,
                                  size_t rows, size_t columns)
{
    gpuserve_put_params params = {
        .struct_size = sizeof params,
        .dtype = GPUSERVE_DTYPE_F32,
        .rank = 2,
        .shape = (uint64_t[]){rows, columns},
    };
    return gpuserve_buffer_put(client, name, values, rows * columns * sizeof *values, &params);
}

static void print_matrix(const gpuserve_tensor *matrix)
{
    const uint64_t *shape = gpuserve_tensor_shape(matrix);
    const float *values = gpuserve_tensor_data(matrix);
    for (uint64_t i = 0; i < shape[0] * shape[1]; i++)
        printf("%g%c", values[i], (i + 1) % shape[1] ? ' ' : '\n');
}

static gpuserve_status print_product(gpuserve_client *client)
{
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, matmul, .a.name = "example.a", .b.name = "example.b");
    gpuserve_job *job = NULL;
    gpuserve_tensor *product = NULL;

    gpuserve_status status = gpuserve_ops_submit(client, ops, NULL, GPUSERVE_WAIT_FOREVER, &job);
    if (status == GPUSERVE_OK)
        status = gpuserve_job_output(client, job, "result", &product);
    if (status == GPUSERVE_OK)
        print_matrix(product);

    gpuserve_tensor_close(product);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    return status;
}

int main(int argc, char **argv)
{
    static const float a[M * K] = {1, 2, 3, 4, 5, 6};
    static const float b[K * N] = {7, 8, 9, 10, 11, 12};

    gpuserve_client_params params = {
        .struct_size = sizeof params,
        .url = argc > 1 ? argv[1] : NULL,
    };
    gpuserve_client *client;
    gpuserve_status status = gpuserve_client_open(&params, &client);
    if (status == GPUSERVE_OK)
        status = put_matrix(client, "example.a", a, M, K);
    if (status == GPUSERVE_OK)
        status = put_matrix(client, "example.b", b, K, N);
    if (status == GPUSERVE_OK)
        status = print_product(client);
    if (status == GPUSERVE_OK)
        status = gpuserve_buffer_free(client, "example.a");
    if (status == GPUSERVE_OK)
        status = gpuserve_buffer_free(client, "example.b");

    if (status != GPUSERVE_OK)
        fprintf(stderr, "%s: %s\n", gpuserve_status_name(status), gpuserve_client_error(client));
    gpuserve_client_close(client);
    return status == GPUSERVE_OK ? 0 : 1;
}
