// The status words through which kernels report to the host. The layout must match struct
// plan_status in daemon/plan/ir/plan.h.
#ifndef STATUS_GLSL
#define STATUS_GLSL

layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Status {
    uint raised;
    uint count;
    int64_t value;
};

const uint STATUS_BYTES = 16;

// What `raised` becomes, from 0.
const uint CHECK_FAILED = 1, LOOP_OVER = 2;

// If several threads raise the same status, it keeps the value from the first.
void raise_status(uint64_t address, int64_t value)
{
    if (atomicExchange(Status(address).raised, CHECK_FAILED) == 0)
        Status(address).value = value;
}

#endif
