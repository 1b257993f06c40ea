"""What a careless kernel finds in its variables, and beyond their ends."""

import numpy as np
import pytest

from harness import Client
from harness.kernels import NAMESPACE

# Each workgroup reads its variables before it fills them with what the next must not find.
UNSET = """#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Seen { uint seen[]; };
shared uint tile[16];
uint own[16];

void main()
{
    uint local[16], i = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
    uint next = (i + seen[at]) % 16;
    uint found = tile[next] | own[next] | local[next];
    barrier();
    tile[i] = own[i] = local[i] = 7;
    barrier();
    seen[at] = 1000 * found + tile[next] + own[(next + 15) % 16] + local[(next + 15) % 16];
}
"""

# Every element in range holds 1.
WILD = """#version 450
layout(binding = 0) buffer Indices { uint indices[]; };
layout(binding = 1) buffer Words { uint words[]; };
layout(binding = 2) buffer Vectors { uvec4 vectors[]; };
layout(binding = 3) uniform Table { uvec4 table[2]; };
layout(binding = 4) buffer Seen { uint seen[][7]; };
layout(push_constant) uniform Push { uint pushed[2]; };
shared uint tile[2];

void main()
{
    uint row = gl_WorkGroupID.x, i = indices[row], local[2];
    for (int k = 0; k < 2; k++)
        tile[k] = local[k] = pushed[k];
    tile[i] = local[i] = words[i] = 1;
    atomicOr(words[i], 1);
    seen[row] = uint[](tile[i], local[i], pushed[i], table[1][i] | table[i].x, words[i],
                       vectors[i].w, (table[0] * pushed[0])[i]);
}
"""


@pytest.fixture
def client(daemon):
    client = Client(daemon.url, NAMESPACE)
    yield client
    for name in client.names():
        client.delete(name)


def test_variables_start_as_zero_in_every_workgroup(client):
    client.put("seen", np.ones(1024, np.uint32))
    client.run({"op": "run", "source": UNSET, "bindings": ["seen"], "threads": 1024})
    assert set(client.get("seen").tolist()) == {21}


def test_an_index_far_out_of_range_finds_only_the_kernels_own_data(client, device):
    if device["type"] != "cpu":
        pytest.skip("a fault here could take a shared GPU down")
    # Among them, those whose offset in bytes wraps round to just before the buffer.
    indices = [2**bits - less for bits in (8, 20, 27, 28, 29, 30, 31, 32) for less in (1, 2, 64)]
    client.put("indices", np.array(indices, np.uint32))
    for name in ["words", "vectors", "table"]:
        client.put(f"before-{name}", np.full(1000, 0x5EC0, np.uint32))
        client.put(name, np.ones(8, np.uint32))
    seen = {"out": "_seen", "dtype": "u32", "shape": [len(indices), 7]}
    job = {
        "op": "run",
        "source": WILD,
        "bindings": ["indices", "words", "vectors", "table", seen],
        "push": {"pushed": [1, 1]},
        "groups": len(indices),
        "return": ["_seen"],
    }
    found = client.run(job)["_seen"]
    assert (found[:, [0, 1, 2, 6]] == 1).all()
    assert set(found.flat) == {0, 1}
    for name in ["words", "vectors", "table"]:
        assert set(client.get(f"before-{name}").tolist()) == {0x5EC0}
