/* Submits jobs of ops and calls of programs, alone or in batches. */
#include <stdlib.h>
#include <string.h>

#include "proto/json/writer.h"
#include "src/core/params.h"
#include "src/core/path.h"
#include "src/jobs/job_page.h"
#include "src/jobs/job_write.h"

struct gpuserve_batch {
    struct draft draft;
    char key[HTTP_MAX_KEY_LENGTH + 1];
};

/* Frees the draft. */
static gpuserve_status submit(gpuserve_client *client, struct draft *job, uint32_t wait_ms,
                              gpuserve_job **out)
{
    *out = NULL;
    gpuserve_status status = draft_report(client, job);
    if (status == GPUSERVE_OK)
        status = gpuserve_job_submit(client, job->json.chars, wait_ms, out);
    text_free(&job->json);
    return status;
}

gpuserve_status gpuserve_ops_submit(gpuserve_client *client, const gpuserve_ops *ops,
                                    const gpuserve_job_params *params, uint32_t wait_ms,
                                    gpuserve_job **out)
{
    struct draft job = {0};
    job.error.status = job_write_ops(&job.json, ops, params, &job.error);
    return submit(client, &job, wait_ms, out);
}

gpuserve_status gpuserve_call_submit(gpuserve_client *client, const gpuserve_call *call,
                                     const gpuserve_job_params *params, uint32_t wait_ms,
                                     gpuserve_job **out)
{
    struct draft job = {0};
    job.error.status = job_write_call(&job.json, call, params, &job.error);
    return submit(client, &job, wait_ms, out);
}

gpuserve_batch *gpuserve_batch_open(void)
{
    return calloc(1, sizeof(gpuserve_batch));
}

void gpuserve_batch_close(gpuserve_batch *batch)
{
    if (batch)
        text_free(&batch->draft.json);
    free(batch);
}

void gpuserve_batch_add(gpuserve_batch *batch, const gpuserve_ops *ops,
                        const gpuserve_job_params *params)
{
    if (batch && draft_begin(&batch->draft))
        batch->draft.error.status =
            job_write_ops(&batch->draft.json, ops, params, &batch->draft.error);
}

void gpuserve_batch_add_call(gpuserve_batch *batch, const gpuserve_call *call,
                             const gpuserve_job_params *params)
{
    if (batch && draft_begin(&batch->draft))
        batch->draft.error.status =
            job_write_call(&batch->draft.json, call, params, &batch->draft.error);
}

/* `json` is the text of `root`, with no white space around it. */
static enum status add_jobs(struct draft *draft, const struct text *json, const json_t *root)
{
    bool is_array = json_is_array(root);
    if (is_array ? json_array_size(root) == 0 : !json_is_object(root))
        return error_set(&draft->error, STATUS_INVALID_ARGUMENT,
                         "expected a job, which is an object, or an array of them, not %s",
                         is_array ? "an empty array" : json_type_text(root));
    if (json->failed)
        return error_set(&draft->error, STATUS_OUT_OF_MEMORY, "no memory for the jobs' text");
    size_t bracket = is_array ? 1 : 0;
    json_write_raw(&draft->json, NULL, json->chars + bracket, json->length - 2 * bracket);
    draft->count += is_array ? json_array_size(root) - 1 : 0;
    return STATUS_OK;
}

void gpuserve_batch_add_json(gpuserve_batch *batch, const char *json)
{
    if (!batch || !draft_begin(&batch->draft))
        return;
    struct draft *draft = &batch->draft;
    struct text text = {0};
    json_t *root = NULL;
    enum status status = draft_copy_json(&text, json, &root, &draft->error);
    draft->error.status = status == STATUS_OK ? add_jobs(draft, &text, root) : status;
    json_decref(root);
    text_free(&text);
}

size_t gpuserve_batch_size(const gpuserve_batch *batch)
{
    return batch ? batch->draft.count : 0;
}

void gpuserve_batch_set_key(gpuserve_batch *batch, const char *key)
{
    if (!batch || batch->draft.error.status != STATUS_OK)
        return;
    struct error *err = &batch->draft.error;
    if (params_is_word(key) && strlen(key) <= HTTP_MAX_KEY_LENGTH)
        memcpy(batch->key, key, strlen(key) + 1);
    else
        err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                                "the key '%.64s' must be 1 to %d printable ASCII characters, with "
                                "no space",
                                key, HTTP_MAX_KEY_LENGTH);
}

/* The caller frees *json, after a failure too. */
static gpuserve_status write_body(gpuserve_client *client, const gpuserve_batch *batch,
                                  struct text *json)
{
    if (!batch)
        return client_fail_memory(client);
    CLIENT_TRY(draft_report(client, &batch->draft));
    if (batch->draft.count == 0)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "the batch is empty; add a job to it");
    json_write_array(json, NULL);
    text_append(json, batch->draft.json.chars);
    json_write_array_end(json);
    return json->failed ? client_fail_memory(client) : GPUSERVE_OK;
}

static gpuserve_status post(gpuserve_client *client, const gpuserve_batch *batch, const char *json,
                            uint32_t wait_ms, gpuserve_job **out)
{
    uint32_t share_ms = job_take_wait(&wait_ms);
    path_start_list(client, "job");
    path_add(client, "wait", seconds_text(share_ms).chars);
    struct source body = source_from_json(json);
    struct http_request request = {
        .method = "POST",
        .body = &body,
        .key = *batch->key ? batch->key : NULL,
        .wait_ms = share_ms,
    };
    struct job_page page;
    CLIENT_TRY(job_page_fetch(client, request, &page));
    gpuserve_status status = page.count == batch->draft.count
                                 ? GPUSERVE_OK
                                 : client_fail_reply(client, "does not have each job of the batch");
    if (status == GPUSERVE_OK && wait_ms > 0)
        status = gpuserve_job_wait_all(client, page.jobs, page.count, wait_ms);
    for (size_t i = 0; status == GPUSERVE_OK && i < page.count; i++) {
        out[i] = page.jobs[i];
        page.jobs[i] = NULL;
    }
    job_page_free(&page);
    return status;
}

gpuserve_status gpuserve_batch_submit(gpuserve_client *client, const gpuserve_batch *batch,
                                      uint32_t wait_ms, gpuserve_job **out)
{
    for (size_t i = 0; i < gpuserve_batch_size(batch); i++)
        out[i] = NULL;
    struct text json = {0};
    gpuserve_status status = write_body(client, batch, &json);
    if (status == GPUSERVE_OK)
        status = post(client, batch, json.chars, wait_ms, out);
    text_free(&json);
    return status;
}

gpuserve_status gpuserve_batch_explain(gpuserve_client *client, const gpuserve_batch *batch,
                                       const char **plans)
{
    *plans = NULL;
    struct text json = {0};
    gpuserve_status status = write_body(client, batch, &json);
    if (status == GPUSERVE_OK)
        status = gpuserve_request(client, "POST", "/v1/jobs?explain=true", json.chars, plans);
    text_free(&json);
    return status;
}
