// Stores a kernel's results. daemon/plan/codegen/storer.h gives the contract, and sink.c the SINK_* macros.
// The generated functions take the results' row-major index as their column.

#define SINK_PART(suffix) PASTE(SINK, suffix)
#define SINK_ADDRESS params.SINK_PART(_at_address)
#if SINK_ONE_ROW
#define SINK_INDEX column
#else
#define SINK_INDEX ((batch * params.SINK_PART(_rows) + row) * params.SINK_PART(_columns) + column)
#endif
#if SINK_EPILOGUE
#define SINK_FINISH1(value) SINK_PART(_epilogue)(0, 0, SINK_INDEX, value)
#define SINK_FINISH4(values) SINK_PART(_epilogue4)(0, 0, SINK_INDEX, values)
#else
#define SINK_FINISH1(value) value
#define SINK_FINISH4(values) values
#endif

void SINK(uint batch, uint row, uint column, SINK_SCALAR value)
{
    PASTE(store_, SINK_DTYPE)(SINK_ADDRESS, SINK_PART(_at)(0, 0, SINK_INDEX), SINK_FINISH1(value));
}

void SINK_PART(_quad)(uint batch, uint row, uint column, SINK_VECTOR values)
{
#if SINK_VECTORS
    PASTE(store4_, SINK_DTYPE)(SINK_ADDRESS, SINK_PART(_at)(0, 0, SINK_INDEX), SINK_FINISH4(values));
#else
    [[unroll]] for (uint i = 0; i < 4; i++)
        SINK(batch, row, column + i, values[i]);
#endif
}

void SINK4(uint batch, uint row, uint column, SINK_VECTOR values)
{
    uint columns = params.SINK_PART(_columns);
#if SINK_WHOLE_QUADS
    if (column < columns)
        SINK_PART(_quad)(batch, row, column, values);
#elif SINK_ONE_ROW
    if (column + 4 <= columns) {
        SINK_PART(_quad)(batch, row, column, values);
    } else {
        [[dont_unroll]] for (; column < columns; column++, values = values.yzwx)
            SINK(batch, row, column, values.x);
    }
#else
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (column + i < columns)
            SINK(batch, row, column + i, values[i]);
#endif
}

#undef SINK
#undef SINK4
#undef SINK_DTYPE
#undef SINK_SCALAR
#undef SINK_VECTOR
#undef SINK_EPILOGUE
#undef SINK_ONE_ROW
#undef SINK_WHOLE_QUADS
#undef SINK_VECTORS
#undef SINK_INDEX
#undef SINK_FINISH1
#undef SINK_FINISH4
