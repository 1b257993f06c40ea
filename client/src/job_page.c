/* Replies that hold many jobs. Each job is cut out of the text and parsed on its own, since its
 * handle must not depend on the others, and printing a part of a tree would round large integers.
 */
#include "src/job_page.h"

#include <stdlib.h>

/* These take the first character, and return what follows the last, or the text's end. */
static const char *skip_token(const char *at)
{
    if (*at != '"')
        return at + 1;
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return *at ? at + 1 : at;
}

static const char *skip_object(const char *at)
{
    size_t depth = 0;
    do {
        depth += *at == '{';
        depth -= *at == '}';
        at = skip_token(at);
    } while (*at && depth > 0);
    return at;
}

static gpuserve_status add_job(gpuserve_client *client, struct job_page *page, const char *json,
                               size_t size)
{
    if ((page->count & (page->count - 1)) == 0) { /* Zero, or a power of two. */
        gpuserve_job **jobs = reallocarray(page->jobs, 2 * page->count + 1, sizeof(gpuserve_job *));
        if (!jobs)
            return client_fail_memory(client);
        page->jobs = jobs;
    }
    CLIENT_TRY(job_parse(client, json, size, &page->jobs[page->count]));
    page->count++;
    return GPUSERVE_OK;
}

/* Leaves in `frame` the text with a 0 in place of each job. */
static gpuserve_status cut_jobs(gpuserve_client *client, const char *text, struct job_page *page,
                                struct text *frame)
{
    bool in_array = false;
    for (const char *at = text, *end; *at; at = end) {
        in_array = *at == '[' || (in_array && *at != ']');
        if (in_array && *at == '{') {
            end = skip_object(at);
            CLIENT_TRY(add_job(client, page, at, (size_t)(end - at)));
            text_append(frame, "0");
        } else {
            end = skip_token(at);
            text_append_bytes(frame, at, (size_t)(end - at));
        }
    }
    return frame->failed ? client_fail_memory(client) : GPUSERVE_OK;
}

static bool read_frame(const json_t *frame, struct job_page *page)
{
    struct error err;
    const json_t *jobs = json_is_object(frame) ? json_object_get(frame, "jobs") : frame;
    const char *next = json_string_value(json_object_get(frame, "next"));
    if (next && name_check("job", next, &err) != STATUS_OK)
        return false;
    snprintf(page->next, sizeof page->next, "%s", next ? next : "");
    return json_is_array(jobs) && json_array_size(jobs) == page->count;
}

gpuserve_status job_page_fetch(gpuserve_client *client, struct http_request request,
                               struct job_page *out)
{
    *out = (struct job_page){0};
    struct text text = {0};
    struct document frame = {0};
    gpuserve_status status = document_fetch_text(client, request, &text);
    if (status == GPUSERVE_OK)
        status = cut_jobs(client, text.length ? text.chars : "", out, &frame.text);
    if (status == GPUSERVE_OK)
        status = document_parse(client, &frame);
    if (status == GPUSERVE_OK && !read_frame(frame.json.root, out))
        status = client_fail_reply(client, "is not a list of jobs");
    if (status != GPUSERVE_OK)
        job_page_free(out);
    document_free(&frame);
    text_free(&text);
    return status;
}

void job_page_free(struct job_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        gpuserve_job_close(page->jobs[i]);
    free(page->jobs);
}
