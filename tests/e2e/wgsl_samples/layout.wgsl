// Layouts that GLSL would get wrong unaided.
enable f16;

struct Half { @size(6) a: f16, b: f16 }
struct Inner { @align(32) v: vec3f, tail: u32, @size(20) x: i32 }
struct Block {
    flag: u32,
    turn: mat2x2f,
    wide: mat3x2<f32>,
    inner: array<Inner, 2>,
    half: Half,
    h3: vec3h,
    @align(64) hm: mat2x3h,
    small: array<f32, 3>,
}
struct Open { @size(24) head: u32, items: array<vec3u> }

@group(0) @binding(0) var<uniform> given: Block;
@group(0) @binding(1) var<storage, read_write> copy: Block;
@group(2) @binding(7) var<storage, read_write> open: Open;
var<push_constant> extra: Inner;

const fixed = Inner(vec3(1, 2, 3), 4, 5);

@compute @workgroup_size(1)
fn main() {
    copy = given;
    copy.inner[given.flag] = Inner(extra.v * given.small[2], fixed.tail, array(fixed, Inner())[open.head].x);
    copy.half = Half(f16(given.turn[1].x), 2);
    copy.hm = mat2x3h(mat2x3f(given.hm) * given.turn);
    open.items[arrayLength(&open.items) - 1] = vec3(open.head);
}
