// Constructors, conversions, casts and inputs, on values that are not known ahead.
enable f16, subgroups, chromium_experimental_subgroups;

@id(7) override gain: f32 = 1.5;
override twice = gain * 2;
override enabled = true;
struct Flags { on: bool, @size(12) each: vec2<bool> }
@group(0) @binding(0) var<storage, read_write> x: array<f32, 16>;
var<private> scaled = vec2(twice, -0.0);
var<workgroup> flags: array<array<Flags, 2>, 3>;

fn pair(a: f32) -> array<f32, 2> { return array(a, 1); }

@compute @workgroup_size(2, 3, 4)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(global_invocation_index) i: u32, @builtin(subgroup_size) size: u32,
        @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) team: u32,
        @builtin(num_subgroups) teams: u32) {
    let v = vec4(x[0], scaled, 1);
    var m = mat2x2(v.xy, v.wz) * mat2x2(1, 2, 3, x[1]);
    m[i][1] = vec3(1, 2, 3.5)[i] + pair(v.r)[lane] + modf(v).whole.a + f32(frexp(x[2]).exp);
    m *= 2;
    flags[i][0] = Flags(enabled && bool(x[3]), vec2<bool>(vec2i(v.zw)));
    let halves = bitcast<vec4h>(vec2(i, size));
    x[4] = bitcast<f32>(halves.xy) + f32(bitcast<i32>(m[0].x)) + bitcast<f32>(0x7f800000u);
    x[5] = f32(flags[team][teams].each.y) + f32(dot(group, groups)) + f32(u32(halves.z) >> lane);
    x[6] = (m * v.xy + 1 / v.zw).y + f32(1 << i) + f32(select(1, 2.5, i > 1)) + 1e-40 + 0x1.8p1f;
    x[7] = f32(bitcast<f16>(halves.w) + 0.1h) + f32(-7 / i32(i) % 3);
}
