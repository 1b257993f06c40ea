// A tiled product, with its tile's size as an override.
override tile = 16u;

struct Shape { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(1) @binding(0) var<uniform> shape: Shape;
var<workgroup> left: array<f32, tile * tile>;
var<workgroup> right: array<f32, tile * tile>;

@compute @workgroup_size(tile, tile)
fn main(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_id) local: vec3<u32>) {
    var sum = 0.0;
    for (var start = 0u; start < shape.k; start += tile) {
        let here = local.y * tile + local.x;
        left[here] = select(0, a[at.y * shape.k + start + local.x], start + local.x < shape.k);
        right[here] = select(0, b[(start + local.y) * shape.n + at.x], start + local.y < shape.k);
        workgroupBarrier();
        for (var i = 0u; i < tile; i++) {
            sum += left[local.y * tile + i] * right[i * tile + local.x];
        }
        workgroupBarrier();
    }
    if at.y < shape.m && at.x < shape.n {
        c[at.y * shape.n + at.x] = sum;
    }
}
