//// signed_division
fn test() {
    ints(a / b); ints(a % b); ints(a / 7); ints(a % -7); ints(-100 / b); ints(a / b.x);
    var c = a;
    c /= -1; ints(c);
    c %= b; ints(c);
}

//// unsigned_division
fn test() { uints(u / v); uints(u % v); uints(u / 10); uints(1000 % v); uints(u.y % v); }

//// integers_wrap
fn test() {
    ints(a + b); ints(a - b); ints(a * b); ints(-a); ints(abs(a)); ints(sign(a));
    uints(u + v); uints(u - v); uints(u * v); uints(abs(u)); ints(a + i32(-2147483648));
}

//// shifts
fn test() {
    ints(a << v); ints(a >> v); uints(u << v); uints(u >> v); ints(a >> vec4(31));
    var c = a.x;
    c <<= v.y; c >>= 3; put(c);
    put(1 << u.x);
}

//// bitwise_and_logical_operators
fn test() {
    ints(a & b); ints(a | b); ints(a ^ ~b); uints(~u & (v | vec4(0xf0u)));
    let p = a < b;
    let q = u >= v;
    bools(p & q); bools(p | !q); bools(p == q); bools(p != q);
    bools(vec4(all(p), any(q), p.x & q.y, p.z | q.w));
}

//// comparisons
fn test() {
    bools(a <= b); bools(a > b); bools(u < v); bools(u == v); bools(x >= y); bools(x != y);
    bools(vec4((a.x < 0), u.x > 0x7fffffff, x.x <= 0.5, a.y == b.y));
}

//// precedence
fn test() {
    put(a.x + b.x * a.y - b.y / 3 % 5); put(a.x - b.x - a.y); put(- -a.x * ~b.x);
    put(a.x & b.x & a.y); put((a.x >> 2) + (b.x << 1));
    bools(vec4(a.x + 1 < b.x * 2 && u.x != 0 && !(x.x > 0), a.x<b.x || a.y>b.y, true, false));
}

//// conversions
fn test() {
    uints(vec4u(a)); ints(vec4i(u)); floats(vec4f(a)); floats(vec4f(u)); ints(vec4i(x * 9));
    bools(vec4<bool>(a)); bools(vec4<bool>(floor(x))); floats(vec4f(a < b));
    ints(vec4(i32(x.x < 0), i32(u32(abs(y.x))), i32(bool(u.x)), i32(2.9)));
}

//// floats_saturate_as_integers
fn test() { ints(vec4i(x * 2e9)); uints(vec4u(x * 4e9)); ints(vec4i(x * 1e30)); uints(vec4u(x)); }

//// bitcasts
fn test() {
    uints(bitcast<vec4u>(x)); ints(bitcast<vec4i>(u)); put(bitcast<i32>(y.z));
    floats(bitcast<vec4f>((u >> vec4(9)) | vec4(0x3f800000u))); floats(bitcast<vec4f>(x));
}

//// float_arithmetic
fn test() {
    floats(x + y); floats(x - 1.5); floats(2 * x); floats(x / y); floats(3 / y); floats(-x);
    floats(x % 0.5); floats((x * 7) % 2); floats(fma(x, y, x));
}

//// literals
fn test() {
    ints(vec4(0x7fffffff, 0X1Fi, -2147483647 - 1, 0)); uints(vec4(4294967295, 0xffu, 0u, 12));
    floats(vec4(1., .5, 1e2, 12E-1f)); floats(vec4(0x1p4, 0x1.8p-1f, 0xA.8, 0X.4p+2));
    floats(vec4(1f, 0f, 01.5, 3.4e38));
}

//// abstract_numbers
const big = 1 << 40;
const third = 1.0 / 3;
const mixed = vec2(1, 2.5);
fn test() {
    put(big >> 38); put(big / 1000000); uints(u + 3000000000); floats(x * (7 / 2));
    floats(vec4(third * 3, mixed, 1e300 / 1e299)); floats(x + vec4(1, 2, 3, 4));
    var whole = 5; var real = 5.;
    put(whole / 2); floats(vec4(real / 2));
}

//// halves
enable f16;
fn test() {
    let p = vec4h(x);
    let q = vec4<f16>(y);
    floats(vec4f(p + q)); floats(vec4f(p * q - 1.5h)); floats(vec4f(max(p, q) / 2));
    floats(vec4f(vec4h(x / 3))); ints(vec4i(p * 4h)); bools(p < q);
    floats(vec4(f32(dot(p.xy, q.xy)), f32(f16(a.x % 100)), f32(.125h), f32(floor(p.w))));
}

//// half_matrices
enable f16;
fn test() {
    let m = mat2x2h(vec2h(x.xy), vec2h(x.zw));
    floats(vec4f(vec4(m * vec2h(y.xy), transpose(m)[1])));
    floats(vec4(mat2x2f(m)[0], vec2f((m + m)[1])));
}
