// Stores a kernel's results. daemon/plan/sink.h gives the contract.

uint sink_index(uint batch, uint row, uint column)
{
    return (batch * params.sink_rows + row) * params.sink_columns + column;
}

void store(uint batch, uint row, uint column, SINK_SCALAR value)
{
    PASTE(store_, SINK_DTYPE)(params.sink_address, sink_index(batch, row, column), SINK_STORED(value));
}

void store4(uint batch, uint row, uint column, SINK_VECTOR values)
{
#if SINK_ALIGNED
    if (column < params.sink_columns)
        PASTE(store4_, SINK_DTYPE)(params.sink_address, sink_index(batch, row, column), SINK_STORED4(values));
#else
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (column + i < params.sink_columns)
            store(batch, row, column + i, values[i]);
#endif
}
