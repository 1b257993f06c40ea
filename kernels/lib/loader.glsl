// The load for a row's ragged end. daemon/plan/codegen/loader.h gives the contract. Its loop stays rolled,
// as it is seldom run and `one` may be long.
#ifndef PADDED_LOAD
#define PADDED_LOAD(one, four, padded, Scalar, Vector)                                             \
    Vector padded(uint batch, uint row, uint column, uint columns, Scalar padding)                 \
    {                                                                                              \
        if (column + 4 <= columns)                                                                 \
            return four(batch, row, column);                                                       \
        Vector values = Vector(padding);                                                           \
        [[dont_unroll]] for (uint end = columns; end > column; end--)                              \
            values = Vector(one(batch, row, end - 1), values.xyz);                                 \
        return values;                                                                             \
    }
#endif
