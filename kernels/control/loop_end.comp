// The last step of a loop's body. It counts the iteration, and raises the loop's status if the
// limit is reached or the `until` condition holds. Users see it as "loop_turn".
#version 460
#include "prelude.glsl"

#include "lib/status.glsl"

void main()
{
    Status status = Status(params.status);
    status.count++;
    bool over = status.count == params.max_iterations;
#if UNTIL
    over = over || until(0, 0, 0) != 0;
#endif
    status.raised = over ? LOOP_OVER : 0;
}
