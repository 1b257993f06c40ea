//// rounding
fn test() { floats(ceil(x)); floats(floor(x)); floats(round(x)); floats(trunc(x)); floats(fract(x)); floats(sign(trunc(x))); floats(quantizeToF16(x * 1024)); }

//// trigonometry
fn test() { floats(sin(x)); floats(cos(x)); floats(tan(x / 4)); floats(radians(x)); floats(degrees(x)); }

//// inverse_trigonometry
fn test() { floats(asin(x / 4)); floats(acos(x / 4)); floats(atan(x)); floats(atan2(x, y)); }

//// hyperbolic_functions
fn test() { floats(sinh(x)); floats(cosh(x)); floats(tanh(x)); floats(asinh(x)); floats(acosh(abs(x) + 1)); floats(atanh(x / 4)); }

//// powers
fn test() { let p = abs(x); floats(exp(x)); floats(exp2(x)); floats(log(p)); floats(log2(p)); floats(pow(p, y)); floats(sqrt(p)); floats(inverseSqrt(p)); }

//// ranges
fn test() {
    ints(min(a, b)); uints(max(u, v)); ints(clamp(a, b, vec4(50))); uints(clamp(u, vec4(3), v));
    floats(clamp(x, vec4(-1), abs(y))); floats(saturate(x)); floats(step(x, y));
    floats(mix(x, y, y)); floats(mix(x, y, 0.25)); floats(smoothstep(vec4(-1), abs(y), x));
    ints(select(a, b, x < y)); floats(select(x, y, a.x < 0));
}

//// parts_of_a_float
fn test() {
    let binary = frexp(x); let whole = modf(x); var one = frexp(y.x);
    floats(binary.fract); ints(binary.exp); floats(whole.fract); floats(whole.whole);
    floats(vec4(one.fract, f32(one.exp), modf(y.y).whole, ldexp(y.z, 3))); floats(ldexp(x, a % 9));
}

//// geometry
fn test() {
    floats(vec4(length(x), length(x.x), distance(x.xy, y.xy), dot(x, y))); floats(vec4(cross(x.xyz, y.xyz), 0));
    floats(normalize(x)); floats(reflect(x, y)); floats(faceForward(x, y, x.wzyx));
    floats(refract(normalize(x), normalize(y), 0.5)); ints(vec4(dot(a, b), dot(a.xy, b.zw), i32(dot(u.xyz, v.xyz)), 0));
}

//// counting_bits
fn test() {
    ints(countOneBits(a)); ints(countLeadingZeros(a)); ints(countTrailingZeros(a)); ints(reverseBits(a));
    ints(firstLeadingBit(a)); ints(firstTrailingBit(a)); uints(firstLeadingBit(u)); uints(firstTrailingBit(u));
    uints(countLeadingZeros(u)); uints(countTrailingZeros(u));
}

//// bit_fields
fn test() {
    let offset = u.x % 40; let count = v.x % 40;
    ints(extractBits(a, offset, count)); uints(extractBits(u, offset, count)); ints(extractBits(a, 0, 32));
    ints(insertBits(a, b, offset, count)); uints(insertBits(u, v, 4, 8)); uints(insertBits(u, v, u.y, v.y));
}

//// packing_floats
fn test() {
    let p = x * 0.37;
    uints(vec4(pack4x8snorm(p), pack4x8unorm(p), pack2x16snorm(p.xy), pack2x16unorm(p.zw))); uints(vec4(pack2x16float(x.xy)));
    floats(unpack4x8snorm(u.x)); floats(unpack4x8unorm(u.y));
    floats(vec4(unpack2x16snorm(u.z), unpack2x16unorm(u.w))); floats(unpack2x16float(v.x & 0xbfffbfff).xyxy);
}

//// packing_integers
fn test() {
    uints(vec4(pack4xI8(a), pack4xU8(u), pack4xI8Clamp(a), pack4xU8Clamp(u)));
    ints(unpack4xI8(u.x)); uints(unpack4xU8(u.y)); put(dot4I8Packed(u.x, v.x)); uints(vec4(dot4U8Packed(u.z, v.z)));
}
