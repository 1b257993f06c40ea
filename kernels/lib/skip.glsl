// Wraps the kernel's main(), so that it does nothing once the `repeat` loop that it belongs to is
// over.
#include "lib/status.glsl"

void unless_skipped();

void main()
{
    if (Status(params.skip_if).raised == 0)
        unless_skipped();
}

#define main unless_skipped
