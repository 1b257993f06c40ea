//// any_order
fn test() { put(later(a.x)); put(table[lane % COUNT].value); }
fn later(n: i32) -> i32 { return n + OFFSET; }
var<private> table: array<Entry, COUNT> = array(Entry(1), Entry(OFFSET), Entry());
const OFFSET = COUNT * 10;
struct Entry { value: i32 }
const COUNT = 3;

//// shadowing
const n = 1;
fn twice(n: i32) -> i32 { { let n = n * 2; return n; } }
fn test() {
    put(n);
    let n = n + a.x;
    { var n = n + 1; n++; put(n); { const n = 50; put(n); } }
    for (var n = 0; n < 2; n++) { let n = n * 3; put(n); }
    put(twice(n));
}

//// builtins_can_be_shadowed
fn min(p: i32, q: i32) -> i32 { return p - q; }
fn test() { let max = 3; let sin = a.y; put(min(a.x, max)); put(sin); }

//// names_that_glsl_reserves
struct output { float: i32, gl_Position: i32, in: i32 }
fn main(void: i32) -> output { return output(void, 2, 3); }
fn test() {
    let p__q = 1; let gl_x = 2; var sampler2D = 3; let uint = a.x; let buffer = main(b.x);
    let größe = 5; let 数 = 6; let GL_ES = 7; let _x = 8;
    put(p__q + gl_x + sampler2D + uint); ints(vec4(buffer.float, buffer.gl_Position, buffer.in, größe * 数 + GL_ES + _x));
}

//// variables_start_as_zeros
struct Mixed { on: bool, m: mat2x2f, list: array<u32, 3> }
var<private> own: Mixed;
fn counted() -> i32 { var n: i32; n += 1; return n; }
fn test() {
    var local: Mixed;
    uints(vec4(own.list[lane % 3], local.list[lane % 3], u32(own.on), u32(local.on)) + 1);
    floats(vec4(own.m[1], local.m[0]) + 1); put(counted() + counted());
}

//// constant_integers
const c = vec4(-7, 7, 100, -2147483647);
const d = vec4u(0, 1, 0xf0f0, 0x80000000);
const_assert c.x / 2 == -3 && c.x % 2 == -1;
fn test() {
    ints(c / 3); ints(c % -4); ints(clamp(c, vec4(-5), vec4(50))); ints(abs(c) * sign(c));
    uints(countOneBits(d)); uints(countLeadingZeros(d)); uints(countTrailingZeros(d)); uints(reverseBits(d));
    uints(firstLeadingBit(d)); ints(firstLeadingBit(vec4i(c))); ints(select(c, -c, c < vec4(0))); put(-9i >> 1);
}

//// constant_floats
const c = vec4f(-2.5, 0.5, 1.5, 3.25);
fn test() {
    floats(round(c)); floats(fract(c)); floats(trunc(c)); floats(c % 2); floats(sin(c)); floats(exp2(c));
    floats(pow(abs(c), c)); floats(step(vec4(1f), c)); floats(saturate(c)); floats(degrees(c));
    floats(vec4(cross(c.xyz, c.wzx), dot(c, c))); floats(normalize(c) * length(c.xy)); ints(vec4i(c));
}

//// override_defaults
override count = 3;
override scale: f32 = 0.5 * f32(count);
override on = count > 2;
var<private> start = count * 2;
fn test() { put(start + count); floats(x * scale); bools(vec4(on)); }

//// overrides_by_name_and_id {"constants": {"count": 5, "12": -1.25, "on": 1}}
override count: u32;
@id(12) override scale = 1.0;
override on = false;
override twice = 2 * count;
var<workgroup> cells: array<u32, twice>;
fn test() {
    if lane < twice { cells[lane] = u.x; }
    workgroupBarrier();
    uints(vec4(cells[twice - 1], count, twice, u32(on))); floats(x * scale);
}

//// comments_and_trailing_commas
diagnostic(off, derivative_uniformity);
/* outer /* inner */ still // a comment */
@must_use fn sum(p: i32, q: array<vec2<i32>,2,>,) -> i32 { return p/**/+q[1].y; };
fn test() { ;; var c:vec2<i32>=vec2(a.x,b.x,); put(sum(1, array(c, c,),)); /* put(1); */ }
