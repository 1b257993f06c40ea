// Wraps the main() that follows, so that it does nothing once the loop that it is in is over.
#include "lib/status.glsl"

void unless_skipped();

void main()
{
    if (Status(params.skip_if).raised == 0)
        unless_skipped();
}

#define main unless_skipped
