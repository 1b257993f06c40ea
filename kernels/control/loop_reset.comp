// Readies an inner loop to run again.
#version 460
#include "prelude.glsl"

#include "lib/status.glsl"

void main()
{
    Status(params.status).raised = 0;
    Status(params.status).count = 0;
}
