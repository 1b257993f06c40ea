// A baseline for c = a @ b: 16 by 16 tiles in shared memory, and one element a thread.
// Workgroups: ceil(n / 16) by ceil(rows / 16), for the rows of c from first_row on.

struct Sizes { m: u32, k: u32, n: u32, first_row: u32 }

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> sizes: Sizes;

const TILE = 16u;

var<workgroup> a_tile: array<array<f32, TILE>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let row = sizes.first_row + id.y;
    let column = id.x;
    var sum = 0.0;
    for (var start = 0u; start < sizes.k; start += TILE) {
        var from_a = 0.0;
        if row < sizes.m && start + local.x < sizes.k {
            from_a = a[row * sizes.k + start + local.x];
        }
        var from_b = 0.0;
        if start + local.y < sizes.k && column < sizes.n {
            from_b = b[(start + local.y) * sizes.n + column];
        }
        a_tile[local.y][local.x] = from_a;
        b_tile[local.y][local.x] = from_b;
        workgroupBarrier();

        for (var i = 0u; i < TILE; i++) {
            sum += a_tile[local.y][i] * b_tile[i][local.x];
        }
        workgroupBarrier();
    }
    if row < sizes.m && column < sizes.n {
        c[row * sizes.n + column] = sum;
    }
}
