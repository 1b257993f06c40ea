/* Writes the JSON of a job, a call or a program from a caller's structs. */
#pragma once

#include "src/jobs/draft.h"

/* The params of each may be NULL. */
MUST_USE enum status job_write_ops(struct text *out, const gpuserve_ops *ops,
                                   const gpuserve_job_params *params, struct error *err);
MUST_USE enum status job_write_call(struct text *out, const gpuserve_call *call,
                                    const gpuserve_job_params *params, struct error *err);

/* `params` has been through params_read. */
MUST_USE enum status job_write_program(struct text *out, const gpuserve_ops *ops,
                                       const gpuserve_program_params *params, struct error *err);
