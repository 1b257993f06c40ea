// Maps threads to the elements of a [batches, rows, columns] array, for the kernels in index/.
//
// Each thread takes WIDTH (1 or 4) adjacent columns, and holds them in the type Value. WIDE(load)
// names the version of a load or store function that moves that many elements.
#if WIDTH == 4
#define WIDE(function) PASTE(function, 4)
#else
#define WIDE(function) function
#endif

// Finds this thread's first element. Returns false if the thread is past the end of the array.
bool find_cell(out uint batch, out uint row, out uint column)
{
    uint thread = group_index() * THREADS + gl_LocalInvocationIndex;
    batch = thread;
    column = take_digit(batch, params.threads_across) * WIDTH;
    row = take_digit(batch, params.threads_down);
    return thread < params.threads;
}
