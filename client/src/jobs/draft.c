/* JSON objects that a caller is writing, and the first thing that went wrong with them. */
#include "src/jobs/draft.h"

enum status draft_check(const struct draft *draft, struct error *err)
{
    if (!draft || draft->json.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "%s", gpuserve_client_error(NULL));
    if (draft->error.status != STATUS_OK)
        *err = draft->error;
    return draft->error.status;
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
    text_append(out, "[");
    text_append(out, draft && draft->count ? draft->json.chars : "");
    text_append(out, "]");
    return STATUS_OK;
}
