/* The client's reading of replies: whatever a server says, each call keeps the promises of
 * gpuserve.h. An input is a line "CALL STATUS [DTYPE [SHAPE]]", and then the reply's body. */
#include <gpuserve.h>

#include "canned_reply.h"
#include "fuzz.h"
#include "proto/text/name.h"

static const char some_job[] = "{\"op\":\"fill\",\"shape\":[]}";

static gpuserve_client *client;

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    const uint8_t *end = memchr(bytes, '\n', size);
    size_t head = end ? (size_t)(end + 1 - bytes) : size;
    if (head == size || seed % 5 == 0)
        return LLVMFuzzerMutate(bytes, size, room);
    return head + mutate_json(bytes + head, size - head, room - head, seed);
}

static bool succeeded(gpuserve_status status)
{
    if (status == GPUSERVE_OK)
        return true;
    assert(status == GPUSERVE_ERROR_OTHER || strcmp(gpuserve_status_name(status), "other") != 0);
    assert(is_utf8(gpuserve_client_error(client)));
    assert(is_utf8(gpuserve_client_error_pointer(client)));
    uint32_t line, column;
    const char *message;
    for (size_t i = 0; (message = gpuserve_client_diagnostic(client, i, &line, &column)); i++)
        assert(is_utf8(message));
    return false;
}

static void check_array(gpuserve_dtype dtype, size_t rank, const uint64_t *shape, uint64_t bytes)
{
    struct array_type type = {.shape.rank = (unsigned)rank};
    struct error err;
    assert(rank <= GPUSERVE_MAX_RANK);
    assert(dtype_parse(gpuserve_dtype_name(dtype), &type.dtype, &err) == STATUS_OK);
    memcpy(type.shape.dims, shape, rank * sizeof *shape);
    check_type(&type);
    assert(bytes == array_bytes(&type));
}

static void check_tensor(gpuserve_status status, gpuserve_tensor *tensor)
{
    assert(succeeded(status) == (tensor != NULL));
    if (!tensor)
        return;
    size_t bytes = gpuserve_tensor_bytes(tensor);
    check_array(gpuserve_tensor_dtype(tensor), gpuserve_tensor_rank(tensor),
                gpuserve_tensor_shape(tensor), bytes);
    if (bytes > 0) /* For ASan to see that they are all there. */
        free(fuzz_copy(gpuserve_tensor_data(tensor), bytes));
    gpuserve_tensor_close(tensor);
}

/* Only the syntax, since the strings in a tensor's data are checked when that tensor is read. */
static void check_json(const char *text)
{
    struct json_outline outline;
    struct error err;
    assert(json_outline_make(text, strlen(text), (struct json_limits){0}, &outline, &err) ==
           STATUS_OK);
    json_outline_free(&outline);
}

static bool visit_job(void *context, const gpuserve_job *job)
{
    (void)context;
    if (!job)
        return true;
    struct error err;
    assert(name_check("job", gpuserve_job_id(job), &err) == STATUS_OK);
    assert(gpuserve_job_state_name(gpuserve_job_get_state(job)));
    assert(gpuserve_job_progress(job) >= 0 && gpuserve_job_progress(job) <= 1);
    assert(is_utf8(gpuserve_job_label(job)));
    check_json(gpuserve_job_json(job));
    return true;
}

/* Closes it too. */
static void check_job(gpuserve_status status, gpuserve_job *job)
{
    assert(succeeded(status) == (job != NULL));
    if (!job)
        return;
    visit_job(NULL, job);
    bool done = gpuserve_job_get_state(job) == GPUSERVE_JOB_DONE;
    assert(succeeded(gpuserve_job_result(client, job)) == done);
    gpuserve_tensor *tensor;
    status = gpuserve_job_output(client, job, "result", &tensor);
    check_tensor(status, tensor);
    gpuserve_job_close(job);
}

static void request_submit(void)
{
    gpuserve_job *job;
    gpuserve_status status = gpuserve_job_submit(client, some_job, 0, &job);
    check_job(status, job);
}

static void request_batch(void)
{
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_job *jobs[2];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        gpuserve_batch_add_json(batch, some_job);
    gpuserve_status status = gpuserve_batch_submit(client, batch, 0, jobs);
    if (status == GPUSERVE_OK)
        succeeded(gpuserve_job_wait_all(client, jobs, COUNT_OF(jobs), 0));
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        check_job(status, jobs[i]);
    gpuserve_batch_close(batch);
}

static void request_list(void)
{
    succeeded(gpuserve_job_list(client, 0, visit_job, NULL));
}

static void request_follow(void)
{
    assert(!succeeded(gpuserve_job_follow(client, visit_job, NULL)));
}

static void request_get(void)
{
    gpuserve_tensor *tensor;
    gpuserve_status status = gpuserve_buffer_get(client, "x", NULL, &tensor);
    check_tensor(status, tensor);
}

static void request_describe(void)
{
    gpuserve_buffer_info info = {.struct_size = sizeof info};
    if (succeeded(gpuserve_buffer_describe(client, "x", &info)))
        check_array(info.dtype, info.rank, info.shape, info.bytes);
}

static void request_request(void)
{
    const char *reply;
    if (succeeded(gpuserve_request(client, "GET", "/v1/device", NULL, &reply)) && *reply)
        check_json(reply);
}

static const struct {
    const char *name;
    void (*make)(void);
} requests[] = {
    {"submit", request_submit},   {"batch", request_batch}, {"list", request_list},
    {"follow", request_follow},   {"get", request_get},     {"describe", request_describe},
    {"request", request_request},
};

void fuzz_one(const char *bytes, size_t size)
{
    const char *end = memchr(bytes, '\n', size);
    if (!end)
        return;
    char *head = strndup(bytes, (size_t)(end - bytes)), *rest = head;
    const char *request = strsep(&rest, " ");
    struct canned_reply reply = {.body = end + 1, .size = size - (size_t)(end + 1 - bytes)};
    reply.status = rest ? strtol(strsep(&rest, " "), NULL, 10) % 1000 : 0;
    reply.dtype = strsep(&rest, " ");
    reply.shape = rest;
    reply.boot = fuzz_choice(32) ? "1" : NULL;
    reply.piece = 1 + fuzz_choice(size);
    canned_reply_set(&reply);

    if (!client)
        assert(gpuserve_client_open(NULL, &client) == GPUSERVE_OK);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (strcmp(request, requests[i].name) == 0)
            requests[i].make();
    free(head);
}
