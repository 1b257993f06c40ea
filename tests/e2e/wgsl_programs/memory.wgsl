//// size_and_align
struct Inner { @size(12) first: u32, @align(32) second: vec3u, third: u32 }
struct Outer { head: u32, @align(32) inner: array<Inner, 2>, @align(8) tail: vec2u, last: u32 }
@group(1) @binding(0) var<storage> source: Outer;
@group(1) @binding(1) var<storage, read_write> copies: array<Outer, 2>;
fn test() {
    let inner = source.inner[lane & 1];
    uints(vec4(inner.second, inner.third)); uints(vec4(inner.first, source.tail, source.last));
    if lane == 0 { copies[1].inner[1].third = 5; copies[1].last = 6; copies[0].tail.y = 7; }
}

//// vectors_of_three
struct Tight { p: vec3f, w: f32, q: vec3u }
@group(1) @binding(0) var<storage, read_write> points: array<vec3u>;
@group(1) @binding(1) var<storage, read_write> tight: array<Tight>;
fn test() { points[lane] = points[lane].zxy + 1; tight[lane].p = x.xyz; tight[lane].q.y = u.x; floats(vec4(tight[lane].w)); }

//// matrices_in_storage
struct Matrices { small: mat3x2f, odd: mat2x3f, list: array<mat2x2f, 2> }
@group(1) @binding(0) var<storage> source: Matrices;
@group(1) @binding(1) var<storage, read_write> turned: array<mat2x3f>;
fn test() {
    floats(vec4(source.small[lane % 3], source.list[lane & 1] * x.xy)); floats(vec4(source.odd * y.xy, source.odd[1][lane % 3]));
    turned[lane] = transpose(source.small);
}

//// halves_in_storage
enable f16;
struct Halves { one: f16, three: vec3h, two: vec2h, list: array<f16, 3>, full: u32 }
@group(1) @binding(0) var<storage, read_write> items: array<Halves>;
fn test() {
    floats(vec4f(vec4(items[lane].three, items[lane].list[2])));
    items[lane].one = f16(x.x); items[lane].two.y = 2; items[lane].list[lane % 3] = -1;
}

//// uniforms
struct Light { place: vec3f, power: u32 }
struct Scene { count: i32, turn: mat3x3f, lights: array<Light, 3>, gains: array<vec4f, 2> }
@group(1) @binding(0) var<uniform> scene: Scene;
@group(1) @binding(1) var<uniform> alone: vec2u;
fn test() {
    let light = scene.lights[lane % 3]; let whole = scene;
    floats(vec4(scene.turn * light.place, whole.gains[lane & 1].z)); uints(vec4(alone, light.power, u32(whole.count)));
}

//// array_lengths
struct Headed { count: u32, @align(64) items: array<vec3f> }
struct Wide { parts: array<u32, 7> }
@group(1) @binding(0) var<storage> headed: Headed;
@group(1) @binding(1) var<storage, read_write> wide: array<Wide>;
fn test() {
    let p = &headed.items;
    uints(vec4(arrayLength(p), arrayLength(&wide), arrayLength(&inputs), 0)); floats(p[arrayLength(p) - 1].xyzz);
}

//// several_groups
@group(3) @binding(9) var<storage, read_write> total: array<u32>;
@group(1) @binding(4) var<uniform> second: vec4u;
@group(1) @binding(2) var<storage, read> first: array<u32, 32>;
@group(2) @binding(0) var<storage> unused: array<f32>;
fn test() { total[lane] += first[31 - lane] ^ second[lane % 4]; put(1); }

//// push_constants {"push": {"offset": [3, -4], "scale": 0.75, "count": 9}}
struct Push { offset: vec2i, scale: f32, count: u32 }
var<push_constant> push: Push;
fn test() { ints(a + push.offset.xyxy); floats(x * push.scale); uints(u % push.count); put(push.offset[lane & 1]); }

//// built_in_values {"entry": "chosen", "groups": [2, 1, 2]}
struct Place { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u }
@compute @workgroup_size(2, 2, 2)
fn chosen(place: Place, @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u, @builtin(local_invocation_index) index: u32) {
    begin((place.group.z * 2 + place.group.x) * 8 + index);
    uints(vec4(id, index)); uints(vec4(local, 0)); uints(vec4(place.groups, place.group.y));
}
fn test() { put(-1); }

//// an_override_sizes_the_workgroup {"entry": "sized", "groups": [4, 1, 1], "constants": {"side": 4}}
override side = 1u;
@compute @workgroup_size(side, side / 2)
fn sized(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    begin(group.x * 8 + local.y * side + local.x);
    test();
}
fn test() { ints(a); }
