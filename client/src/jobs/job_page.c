/* Replies that hold many jobs. Each job is cut out of the text and parsed on its own, since its
 * handle must not depend on the others. */
#include "src/jobs/job_page.h"

#include <stdlib.h>

static gpuserve_status read_page(gpuserve_client *client, const struct json_document *document,
                                 struct job_page *page)
{
    struct error err;
    const json_t *root = document->root;
    const json_t *jobs = json_is_object(root) ? json_object_get(root, "jobs") : root;
    const char *next = json_string_value(json_object_get(root, "next"));
    if (!json_is_array(jobs) || (next && name_check("job", next, &err) != STATUS_OK))
        return client_fail_reply(client, "is not a list of jobs");
    snprintf(page->next, sizeof page->next, "%s", next ? next : "");

    struct json_span list = json_document_span(document, jobs), job = {0};
    page->jobs = (gpuserve_job **)calloc(list.item_count + 1, sizeof(gpuserve_job *));
    if (!page->jobs)
        return client_fail_memory(client);
    for (; json_outline_next_item(&document->outline, &list, &job); page->count++) {
        if (*job.start != '{')
            return client_fail_reply(client, "is not a list of jobs");
        CLIENT_TRY(job_parse(client, job.start, json_span_size(&job), &page->jobs[page->count]));
    }
    return GPUSERVE_OK;
}

gpuserve_status job_page_fetch(gpuserve_client *client, struct http_request request,
                               struct job_page *out)
{
    *out = (struct job_page){0};
    struct document document = {0};
    gpuserve_status status = document_fetch_text(client, request, &document.text);
    if (status == GPUSERVE_OK)
        status = document_parse(client, &document, JSON_DEFER_ALL);
    if (status == GPUSERVE_OK)
        status = read_page(client, &document.json, out);
    if (status != GPUSERVE_OK)
        job_page_free(out);
    document_free(&document);
    return status;
}

void job_page_free(struct job_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        gpuserve_job_close(page->jobs[i]);
    free(page->jobs);
}
