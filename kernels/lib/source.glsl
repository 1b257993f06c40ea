// Loads a kernel's input, given the source_index() of the prelude. daemon/plan/source.h gives the
// contract.

SOURCE_SCALAR load(uint batch, uint row, uint column)
{
    uint index = source_index(batch, row, column);
    return SOURCE_SCALAR(PASTE(load_, SOURCE_DTYPE)(params.source_address, index));
}

SOURCE_VECTOR load4(uint batch, uint row, uint column)
{
#if SOURCE_VECTORS
    uint index = source_index(batch, row, column);
    return SOURCE_VECTOR(PASTE(load4_, SOURCE_DTYPE)(params.source_address, index));
#else
    return SOURCE_VECTOR(load(batch, row, column), load(batch, row, column + 1),
                         load(batch, row, column + 2), load(batch, row, column + 3));
#endif
}

// As load4, with zeros for the columns from `columns` on.
SOURCE_VECTOR load4_padded(uint batch, uint row, uint column, uint columns)
{
    if (column + 4 <= columns)
        return load4(batch, row, column);
    SOURCE_VECTOR values = SOURCE_VECTOR(0);
    [[unroll]] for (uint i = 0; i < 3; i++)
        if (column + i < columns)
            values[i] = load(batch, row, column + i);
    return values;
}
