/* Stores and calls programs, and gives positions by name. The end-to-end suite runs it as
 * client_programs URL NAMESPACE, and checks the buffers and programs that it leaves. */
#include <string.h>

#include "check.h"

enum { CALLS = 3 };

static bool output_is(gpuserve_client *client, const gpuserve_job *job, const char *name,
                      const float *expected, size_t count)
{
    gpuserve_tensor *tensor;
    CALL(gpuserve_job_output(client, job, name, &tensor));
    const float *data = gpuserve_tensor_data(tensor);
    bool same = gpuserve_tensor_bytes(tensor) == count * sizeof *data;
    for (size_t i = 0; same && i < count; i++)
        same = data[i] == expected[i];
    gpuserve_tensor_close(tensor);
    return same;
}

static void put_affine(gpuserve_client *client)
{
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, map, .expr = "x * gain + 1", .out = "_y");
    const gpuserve_job_params job = {.struct_size = sizeof job,
                                     .label = "usual",
                                     .return_count = 1,
                                     .returns = (const char *[]){"_y"}};
    const char *reply;
    const gpuserve_program_params params = {
        .struct_size = sizeof params,
        .parameters =
            GPUSERVE_LIST(gpuserve_parameter,
                          {"x", .shape = GPUSERVE_OPERANDS({.name = "n"}, GPUSERVE_INTEGER(2))},
                          {"gain", .fallback = GPUSERVE_REAL(2)}),
        .batch = "n",
        .job = &job,
        .reply = &reply,
    };
    CALL(gpuserve_program_put_ops(client, "affine", ops, &params));
    CHECK(strstr(reply, "\"batch\":\"n\""));
    gpuserve_ops_close(ops);
}

static void call_alone(gpuserve_client *client)
{
    const gpuserve_array x = {GPUSERVE_DTYPE_F32, 2, (uint64_t[]){1, 2}, (float[]){1, 2}};
    gpuserve_job *job;
    CALL(gpuserve_call_submit(
        client, GPUSERVE_CALL("affine", {"x", {.array = &x}}, {"gain", GPUSERVE_INTEGER(10)}), NULL,
        GPUSERVE_WAIT_FOREVER, &job));
    CHECK(output_is(client, job, "_y", (float[]){11, 21}, 2));
    CHECK(gpuserve_job_merged(job) == 0 && strcmp(gpuserve_job_label(job), "usual") == 0);
    gpuserve_job_close(job);

    const gpuserve_call lacking = {.struct_size = sizeof lacking, .program = "affine"};
    CHECK(gpuserve_call_submit(client, &lacking, NULL, 0, &job) == GPUSERVE_ERROR_BAD_REQUEST);
    CHECK(!job && strcmp(gpuserve_client_error_pointer(client), "/args/x") == 0);
}

static void call_in_a_batch(gpuserve_client *client)
{
    const gpuserve_job_params params = {
        .struct_size = sizeof params, .label = "own", .priority = 2, .timeout_ms = 600000};
    gpuserve_batch *batch = gpuserve_batch_open();
    for (size_t i = 0; i < CALLS; i++) {
        const gpuserve_array x = {GPUSERVE_DTYPE_F32, 2, (uint64_t[]){1, 2},
                                  (float[]){(float)i, 5}};
        gpuserve_batch_add_call(batch, GPUSERVE_CALL("affine", {"x", {.array = &x}}), &params);
    }
    gpuserve_job *jobs[CALLS];
    CALL(gpuserve_batch_submit(client, batch, GPUSERVE_WAIT_FOREVER, jobs));
    for (size_t i = 0; i < CALLS; i++) {
        CHECK(output_is(client, jobs[i], "_y", (float[]){(float)(2 * i + 1), 11}, 2));
        CHECK(gpuserve_job_merged(jobs[i]) == CALLS);
        CHECK(strcmp(gpuserve_job_label(jobs[i]), "own") == 0);
        gpuserve_job_close(jobs[i]);
    }
    gpuserve_batch_close(batch);
}

static void use_names(gpuserve_client *client)
{
    gpuserve_ops *ops = gpuserve_ops_open();
    GPUSERVE_ADD(ops, reshape, .x.name = "x", .out = "_row",
                 .named_shape = GPUSERVE_OPERANDS(GPUSERVE_INTEGER(1), {.name = "n"}));
    GPUSERVE_ADD(ops, fill, .out = "copy",
                 .named_shape = GPUSERVE_OPERANDS(GPUSERVE_INTEGER(3), {.name = "n"}));
    GPUSERVE_ADD(ops, copy, .x.name = "_row", .out = "copy",
                 .named_offset = GPUSERVE_OPERANDS({.name = "at"}, GPUSERVE_INTEGER(0)));
    GPUSERVE_ADD(ops, slice, .x.name = "copy", .out = "slice",
                 .named_slices = GPUSERVE_LIST(gpuserve_window,
                                               {.start.name = "at", .size = GPUSERVE_INTEGER(2)},
                                               {.slice.step = -1}));
    GPUSERVE_ADD(ops, random, .named_shape = GPUSERVE_OPERANDS({.name = "n"}), .named_seed = "at",
                 .out = "random");
    const gpuserve_program_params params = {
        .struct_size = sizeof params,
        .parameters =
            GPUSERVE_LIST(gpuserve_parameter, {"x", .shape = GPUSERVE_OPERANDS({.name = "n"})},
                          {"at", .dtype = GPUSERVE_DTYPE_I32}),
    };
    CALL(gpuserve_program_put_ops(client, "names", ops, &params));
    gpuserve_ops_close(ops);

    gpuserve_job *job;
    CALL(gpuserve_call_submit(
        client, GPUSERVE_CALL("names", {"x", GPUSERVE_JSON("[4, 5]")}, {"at", GPUSERVE_INTEGER(1)}),
        NULL, GPUSERVE_WAIT_FOREVER, &job));
    CALL(gpuserve_job_result(client, job));
    gpuserve_job_close(job);
}

static bool append_initial(void *initials, const char *name, const char *json)
{
    strncat(initials, name, 1);
    return strstr(json, "\"params\"");
}

static void keep_text(gpuserve_client *client)
{
    static const char text[] = "{ \"op\": \"fill\", \"shape\": [], \"value\": NaN }\n";
    const char *json;
    CALL(gpuserve_program_put(client, "text", text, NULL));
    CALL(gpuserve_program_get(client, "text", &json));
    CHECK(strcmp(json, text) == 0);
    char initials[8] = "";
    CALL(gpuserve_program_list(client, append_initial, initials));
    CHECK(strcmp(initials, "ant") == 0);
    CALL(gpuserve_program_free(client, "text"));
    CHECK(gpuserve_program_get(client, "text", &json) == GPUSERVE_ERROR_NOT_FOUND && !json);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    gpuserve_client_params params = {
        .struct_size = sizeof params, .url = argv[1], .namespace_name = argv[2]};
    gpuserve_client *client;
    gpuserve_status status = gpuserve_client_open(&params, &client);
    CALL(status);
    put_affine(client);
    call_alone(client);
    call_in_a_batch(client);
    use_names(client);
    keep_text(client);
    gpuserve_client_close(client);
    return EXIT_SUCCESS;
}
