// The template for a kernel's store() and store4(), which apply the fused epilogue and write the
// result. daemon/plan/codegen/storer.h gives their contract. storer.c includes this file once for
// each output, after defining:
//
//     STORER, STORER4                the names of the two functions
//     STORER_DTYPE                   the dtype in memory
//     STORER_SCALAR, STORER_VECTOR   the types of the values that the kernel computes
//     STORER_EPILOGUE                whether there is an epilogue
//     STORER_ONE_ROW                 whether all results are in one row
//     STORER_WHOLE_QUADS             whether there are several rows, each a multiple of 4 long
//     STORER_VECTORS                 whether four results can be written with one vector store
//
// The generated NAME_at() and NAME_epilogue() take a result's flat row-major index as their column.

#define STORER_PART(suffix) PASTE(STORER, suffix)
#define STORER_ADDRESS params.STORER_PART(_at_address)
#if STORER_ONE_ROW
#define STORER_INDEX column
#else
#define STORER_INDEX                                                                               \
    ((batch * params.STORER_PART(_rows) + row) * params.STORER_PART(_columns) + column)
#endif
#if STORER_EPILOGUE
#define STORER_FINISH1(value) STORER_PART(_epilogue)(0, 0, STORER_INDEX, value)
#define STORER_FINISH4(values) STORER_PART(_epilogue4)(0, 0, STORER_INDEX, values)
#else
#define STORER_FINISH1(value) value
#define STORER_FINISH4(values) values
#endif

void STORER(uint batch, uint row, uint column, STORER_SCALAR value)
{
    PASTE(store_, STORER_DTYPE)(STORER_ADDRESS, STORER_PART(_at)(0, 0, STORER_INDEX),
                                STORER_FINISH1(value));
}

void STORER_PART(_quad)(uint batch, uint row, uint column, STORER_VECTOR values)
{
#if STORER_VECTORS
    PASTE(store4_, STORER_DTYPE)(STORER_ADDRESS, STORER_PART(_at)(0, 0, STORER_INDEX),
                                 STORER_FINISH4(values));
#else
    [[unroll]] for (uint i = 0; i < 4; i++)
        STORER(batch, row, column + i, values[i]);
#endif
}

void STORER4(uint batch, uint row, uint column, STORER_VECTOR values)
{
    uint columns = params.STORER_PART(_columns);
#if STORER_WHOLE_QUADS
    if (column < columns)
        STORER_PART(_quad)(batch, row, column, values);
#elif STORER_ONE_ROW
    if (column + 4 <= columns) {
        STORER_PART(_quad)(batch, row, column, values);
    } else {
        [[dont_unroll]] for (; column < columns; column++, values = values.yzwx)
            STORER(batch, row, column, values.x);
    }
#else
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (column + i < columns)
            STORER(batch, row, column + i, values[i]);
#endif
}

#undef STORER
#undef STORER4
#undef STORER_DTYPE
#undef STORER_SCALAR
#undef STORER_VECTOR
#undef STORER_EPILOGUE
#undef STORER_ONE_ROW
#undef STORER_WHOLE_QUADS
#undef STORER_VECTORS
#undef STORER_INDEX
#undef STORER_FINISH1
#undef STORER_FINISH4
