/* How a step of gpuctl ended. */
#pragma once

/* Also the exit status. Whoever first returns a failure has already told the user why. */
enum outcome { OUTCOME_DONE = 0, OUTCOME_FAILED = 1, OUTCOME_MISUSED = 2 };

/* Returns from the calling function unless the call gives OUTCOME_DONE. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        enum outcome step_outcome = (call);                                                        \
        if (step_outcome != OUTCOME_DONE)                                                          \
            return step_outcome;                                                                   \
    } while (0)
