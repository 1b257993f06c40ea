/* Requests about stored programs. */
#include "src/core/document.h"
#include "src/core/item.h"
#include "src/core/params.h"
#include "src/core/path.h"
#include "src/jobs/job_write.h"

gpuserve_status gpuserve_program_put(gpuserve_client *client, const char *name, const char *json,
                                     const char **reply)
{
    if (reply)
        *reply = NULL;
    CLIENT_TRY(path_start(client, "program", name));
    struct source body = source_from_json(json);
    return document_lend(client, (struct http_request){.method = "PUT", .body = &body}, reply);
}

gpuserve_status gpuserve_program_put_ops(gpuserve_client *client, const char *name,
                                         const gpuserve_ops *ops,
                                         const gpuserve_program_params *params)
{
    gpuserve_program_params ours;
    CLIENT_TRY(params_read(client, &ours, sizeof ours, params,
                           SIZE_THROUGH(gpuserve_program_params, reply)));
    struct draft program = {0};
    program.error.status = job_write_program(&program.json, ops, &ours, &program.error);
    gpuserve_status status = draft_report(client, &program);
    if (status == GPUSERVE_OK)
        status = gpuserve_program_put(client, name, program.json.chars, ours.reply);
    text_free(&program.json);
    return status;
}

gpuserve_status gpuserve_program_get(gpuserve_client *client, const char *name, const char **json)
{
    return item_get(client, "program", name, "source", json);
}

gpuserve_status gpuserve_program_list(gpuserve_client *client, gpuserve_program_visitor *visit,
                                      void *context)
{
    return item_list(client, "program", visit, context);
}

gpuserve_status gpuserve_program_free(gpuserve_client *client, const char *name)
{
    return item_free(client, "program", name);
}
