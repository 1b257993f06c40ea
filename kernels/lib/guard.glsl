// Keeps a kernel that changes a buffer in place from doing so once the job has failed. The buffer
// then survives a bad index or position, in this op or in an earlier one.
#include "lib/status.glsl"

shared bool any_check_failed;

// Every thread of the workgroup must call this.
bool job_has_failed()
{
    if (gl_LocalInvocationIndex == 0)
        any_check_failed = false;
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < params.status_count; i += THREADS)
        if (Status(params.statuses + i * STATUS_BYTES).raised == CHECK_FAILED)
            any_check_failed = true;
    barrier();
    return any_check_failed;
}
