// Gives each thread WIDTH neighbouring columns, 1 or 4, of [batches, rows, columns]. It holds them
// as a Value, and WIDE(load) names the form of a load or store that moves as many.
#if WIDTH == 4
#define WIDE(function) PASTE(function, 4)
#else
#define WIDE(function) function
#endif

// False for a thread that is left over.
bool find_cell(out uint batch, out uint row, out uint column)
{
    uint thread = group_index() * THREADS + gl_LocalInvocationIndex;
    batch = thread;
    column = take_digit(batch, params.threads_across) * WIDTH;
    row = take_digit(batch, params.threads_down);
    return thread < params.threads;
}
