// Clears an inner loop's status, so that the loop runs again in the next iteration of the outer
// one.
#version 460
#include "prelude.glsl"

#include "lib/status.glsl"

void main()
{
    Status(params.status).raised = 0;
    Status(params.status).count = 0;
}
