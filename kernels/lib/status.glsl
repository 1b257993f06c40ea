// A struct plan_status of daemon/plan/ir/plan.h.
#ifndef STATUS_GLSL
#define STATUS_GLSL

layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Status {
    uint raised;
    uint count;
    int64_t value;
};

// If several threads do this, the value is that of the first.
void raise_status(uint64_t address, int64_t value)
{
    if (atomicExchange(Status(address).raised, 1) == 0)
        Status(address).value = value;
}

#endif
