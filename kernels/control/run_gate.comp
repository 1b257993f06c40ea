// Writes the workgroup counts for the indirect dispatch of a user's kernel inside a loop. They are
// zero once the loop is over, which is the only way to make such a kernel do nothing.
#version 460
#include "prelude.glsl"

#include "lib/status.glsl"

layout(buffer_reference, scalar) buffer Size
{
    uvec3 groups;
};

void main()
{
    bool over = Status(params.status).raised != 0;
    Size(params.size).groups = over ? uvec3(0) : uvec3(params.x, params.y, params.z);
}
