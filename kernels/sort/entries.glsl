// The entries that the passes of a sort read and write (see daemon/plan/kernels/sort/sort.c). An
// entry is a key and the position in its row that it came from. No two entries are equal, so any
// method of sorting them is stable.
//
// The first pass (FROM_VALUES) makes keys from the input, and later passes read the entries that
// the pass before left.

#if KEY_BITS == 64
#define Key uint64_t
#define load_key load_u64
#define store_key store_u64
#else
#define Key uint
#define load_key load_u32
#define store_key store_u32
#endif

struct Entry {
    Key key;
    uint position;
};

// Comes after every real entry.
#define NO_ENTRY Entry(~Key(0), ~0u)

bool before(Entry a, Entry b)
{
    return a.key < b.key || (a.key == b.key && a.position < b.position);
}

#if FROM_VALUES

const Key SIGN = Key(1) << (KEY_BITS - 1);

// Both zeros get the same key, and every NaN the highest.
Key key_of_float(Key bits, Key infinity)
{
    Key magnitude = bits & ~SIGN;
    if (magnitude > infinity)
        return ~Key(0);
    return bits >= SIGN ? SIGN - magnitude : SIGN + magnitude;
}

// A key is an unsigned integer that has the same order as the value.
Key key_of(Key n) { return n; }
#if KEY_BITS == 32
Key key_of(int n) { return Key(n) ^ SIGN; }
Key key_of(float x) { return key_of_float(floatBitsToUint(x), 0x7f800000u); }
#else
Key key_of(int64_t n) { return Key(n) ^ SIGN; }
#ifdef HAS_F64
Key key_of(double x) { return key_of_float(packUint2x32(unpackDouble2x32(x)), 0x7fful << 52); }
#endif
#endif

Entry read_entry(uint row, uint column)
{
    Key key = key_of(load(row, 0, column));
    return Entry(params.descending != 0 ? ~key : key, column);
}

#else

Entry read_entry(uint row, uint column)
{
    uint i = row * params.from_length + column;
    return Entry(load_key(params.from_keys, i), load_u32(params.from_positions, i));
}

#endif

// The length of the sorted run that this pass writes for a segment.
uint run_length(uint segment)
{
    return min(params.to_run, params.to_length - segment * params.to_run);
}

void write_entry(uint row, uint segment, uint rank, Entry entry)
{
    uint i = row * params.to_length + segment * params.to_run + rank;
    store_key(params.to_keys, i, entry.key);
    store_u32(params.to_positions, i, entry.position);
}
