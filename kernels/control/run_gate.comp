// Says how many workgroups a user's kernel gets: none, once the loop that it is in is over.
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
