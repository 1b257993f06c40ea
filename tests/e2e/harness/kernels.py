"""Users' kernels for tests to share, since each new one costs a compile."""

import struct

# The cache keeps namespaces apart, so tests that share kernels share this one.
NAMESPACE = "kernels"

SCALE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float data[]; } y;
layout(push_constant) uniform Push { uint n; float factor; };
layout(constant_id = 0) const int shift = 0;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        y.data[i] = x[i] * factor + float(shift);
}
"""

BROKEN = """#version 450
layout(local_size_x = 1) in;
void main()
{
\tfloat x = nowhere;
}
"""


def spirv_counter(undefined_id=False):
    """A module with no names that adds 1 to each u32 of its one binding, a workgroup for each."""
    (main, void, function, u32, u32x3, in_u32x3, in_u32, group_id, array, block, block_pointer,
     buffer, element_pointer, zero, one, label, at_x, index, place, old, new, missing,
     bound) = range(1, 24)  # fmt: skip
    storage, source = 12, 1
    instructions = [
        (17, 1),  # Capability Shader
        (14, 0, 1),  # MemoryModel Logical GLSL450
        (15, 5, main, *struct.unpack("<2I", b"main\0\0\0\0"), group_id),  # EntryPoint GLCompute
        (16, main, 17, 1, 1, 1),  # ExecutionMode LocalSize
        (71, group_id, 11, 26),  # Decorate BuiltIn WorkgroupId
        (71, array, 6, 4),  # Decorate ArrayStride
        (71, block, 2),  # Decorate Block
        (72, block, 0, 35, 0),  # MemberDecorate Offset
        (71, buffer, 34, 0),  # Decorate DescriptorSet
        (71, buffer, 33, 0),  # Decorate Binding
        (19, void),  # TypeVoid
        (33, function, void),  # TypeFunction
        (21, u32, 32, 0),  # TypeInt
        (23, u32x3, u32, 3),  # TypeVector
        (29, array, u32),  # TypeRuntimeArray
        (30, block, array),  # TypeStruct
        (32, in_u32x3, source, u32x3),  # TypePointer
        (32, in_u32, source, u32),
        (32, block_pointer, storage, block),
        (32, element_pointer, storage, u32),
        (43, u32, zero, 0),  # Constant
        (43, u32, one, 1),
        (59, in_u32x3, group_id, source),  # Variable
        (59, block_pointer, buffer, storage),
        (54, void, main, 0, function),  # Function
        (248, label),  # Label
        (65, in_u32, at_x, group_id, zero),  # AccessChain
        (61, u32, index, at_x),  # Load
        (65, element_pointer, place, buffer, zero, index),
        (61, u32, old, place),
        (128, u32, new, old, missing if undefined_id else one),  # IAdd
        (62, place, new),  # Store
        (253,),  # Return
        (56,),  # FunctionEnd
    ]
    words = [0x07230203, 0x00010300, 0, bound, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return struct.pack(f"<{len(words)}I", *words)


def put_kernel(client, name, source, **query):
    """Returns the kernel's document."""
    return client.request("PUT", f"/v1/kernels/{name}", source, **query).expect(200, 201).json()


def scale(x, y, n, factor, **fields):
    """An op that runs SCALE under the name "scale"."""
    push = {"n": n, "factor": factor}
    return {"op": "run", "kernel": "scale", "bindings": [x, y], "push": push, "threads": n} | fields


def count(x, groups, **fields):
    """An op that runs spirv_counter under the name "count"."""
    return {"op": "run", "kernel": "count", "bindings": [x], "groups": groups} | fields
