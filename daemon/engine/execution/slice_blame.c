/* Names the kernels of a slice that was running when the device was lost. */
#include "base/system/log.h"
#include "engine/execution/execution_record.h"

static bool slice_runs(const struct slice *slice, const struct pipeline *pipeline)
{
    for (size_t i = 0; i < slice->commands.count; i++) {
        const struct command *command = &slice->commands.items[i];
        if (command->kind == COMMAND_DISPATCH && command->dispatch.pipeline == pipeline)
            return true;
        if (command->kind == COMMAND_USER_DISPATCH && command->user_dispatch->pipeline == pipeline)
            return true;
    }
    return false;
}

void slice_blame(const struct slice *slice, const struct execution *execution)
{
    const struct job *job = slice->job;
    char token[48] = "no token";
    if (job->principal.token_line)
        text_print_into(token, sizeof token, "the token on line %u", job->principal.token_line);

    for (size_t i = 0; i < execution->plan->kernels.count; i++) {
        const struct plan_kernel *planned = &execution->plan->kernels.items[i];
        if (!slice_runs(slice, kernel_pipeline(execution->kernels[i])))
            continue;
        if (planned->built)
            kernel_blame(execution->kernels[i]);
        log_write(LOG_WARNING,
                  "the device was running the %s kernel \"%s\" of job %s, in namespace \"%s\", "
                  "with %s",
                  planned->built ? "user's" : "built-in", planned->name, job->status.id,
                  execution->namespace, token);
    }
}
