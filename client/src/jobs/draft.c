/* The JSON of the ops or jobs that a caller is adding, with the first error that it made. */
#include "src/jobs/draft.h"

#include <string.h>

#include "proto/json/json.h"
#include "proto/json/writer.h"
#include "proto/text/charset.h"

enum status draft_check(const struct draft *draft, struct error *err)
{
    if (!draft || draft->json.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "%s", gpuserve_client_error(NULL));
    if (draft->error.status != STATUS_OK)
        *err = draft->error;
    return draft->error.status;
}

gpuserve_status draft_report(gpuserve_client *client, const struct draft *draft)
{
    enum status status = draft_check(draft, &client->error);
    if (status == STATUS_OUT_OF_MEMORY)
        return GPUSERVE_ERROR_HOST_MEMORY;
    return status == STATUS_OK ? GPUSERVE_OK : GPUSERVE_ERROR_USAGE;
}

bool draft_begin(struct draft *draft)
{
    if (draft->error.status != STATUS_OK)
        return false;
    text_append(&draft->json, draft->count++ ? "," : "");
    return true;
}

enum status draft_write_ops(struct text *out, const gpuserve_ops *ops, struct error *err)
{
    const struct draft *draft = ops ? &ops->draft : NULL;
    TRY(draft_check(draft, err));
    json_write_array(out, NULL);
    text_append(out, draft && draft->count ? draft->json.chars : "");
    json_write_array_end(out);
    return STATUS_OK;
}

enum status draft_copy_json(struct text *out, const char *json, json_t **tree, struct error *err)
{
    struct text text = {0};
    text_append(&text, json);
    enum status status = text.failed
                             ? error_set(err, STATUS_OUT_OF_MEMORY, "no memory for the JSON text")
                             : charset_decode(&text, NULL, err);
    if (status == STATUS_OK)
        status = json_tree_load(text.chars, text.length, tree, err);
    if (status == STATUS_OK) {
        const char *start = text.chars + strspn(text.chars, " \t\r\n");
        size_t length = strlen(start);
        while (strchr(" \t\r\n", start[length - 1]))
            length--;
        json_write_raw(out, NULL, start, length);
    }
    text_free(&text);
    return status;
}
