// Counts one turn of a loop, and says if it was the last.
#version 460
#include "prelude.glsl"

#include "lib/status.glsl"

void main()
{
    Status status = Status(params.status);
    status.count++;
    bool over = status.count == params.max_turns;
#if UNTIL
    over = over || until(0, 0, 0) != 0;
#endif
    status.raised = uint(over);
}
