// A tree of sums over the updates, sorted by the row that they go to, which is their key. Level 0
// is the updates themselves. A node of any other level is the sum of FAN_IN of the level below, and
// is filled in only if they all go to one row. Those levels lie one after another in params.sums,
// as [nodes, batches, columns].

#define load_sum PASTE(PASTE(WIDE(load), _), DTYPE)
#define store_sum PASTE(PASTE(WIDE(store), _), DTYPE)

// Adding this changes nothing, not even a -0.
#define NOTHING (-Value(0))

struct Level {
    uint span;  // Updates under each node.
    uint first; // Its first node's place in params.sums.
};

const Level LEAVES = Level(1, 0);

Level level_above(Level level)
{
    uint stored = level.span > 1 ? params.count / level.span : 0;
    return Level(level.span * FAN_IN, level.first + stored);
}

uint key_at(uint i)
{
    return load_u32(params.keys, i);
}

uint sum_index(Level level, uint node, uint batch, uint column)
{
    return ((level.first + node) * params.batches + batch) * params.columns + column;
}

// Of the nodes from `begin` up to `end`.
Value add_nodes(Level level, uint begin, uint end, uint batch, uint column)
{
    precise Value sum = NOTHING;
    for (uint node = begin; node < end; node++) {
        if (level.span == 1)
            sum += WIDE(load_update)(batch, load_u32(params.positions, node), column);
        else
            sum += load_sum(params.sums, sum_index(level, node, batch, column));
    }
    return sum;
}
