// Converts an accumulator's State to and from 32-bit words, of which it fills the first
// NODE_WORDS - 1.

#if WORD_BYTES == 4 && IS_FLOAT
uvec2 bits_of(Value x) { return uvec2(floatBitsToUint(x), 0); }
Value value_of_bits(uvec2 bits) { return uintBitsToFloat(bits.x); }
#elif WORD_BYTES == 4
uvec2 bits_of(Value x) { return uvec2(x, 0); }
Value value_of_bits(uvec2 bits) { return Value(bits.x); }
#elif IS_FLOAT
uvec2 bits_of(Value x) { return unpackDouble2x32(x); }
Value value_of_bits(uvec2 bits) { return packDouble2x32(bits); }
#else
uvec2 bits_of(Value x) { return unpackUint2x32(uint64_t(x)); }
Value value_of_bits(uvec2 bits) { return Value(packUint2x32(bits)); }
#endif

#if WORDS == 1
uvec4 words_of(State state) { return uvec4(bits_of(state), 0, 0); }
State state_of_words(uvec4 words) { return value_of_bits(words.xy); }
#elif WORDS == 2
uvec4 words_of(State state) { return uvec4(bits_of(state.x), bits_of(state.y)).xzyw; }
State state_of_words(uvec4 w) { return State(value_of_bits(w.xz), value_of_bits(w.yw)); }
#else // That of reduce/real_product.glsl.
uvec4 words_of(State state) { return uvec4(state.exponent, bits_of(state.factor)); }
State state_of_words(uvec4 words) { return State(value_of_bits(words.zw), ivec2(words.xy)); }
#endif
