/* What a case of the tune suite reports, besides what every case does. */
#pragma once

#include "bench/tune/select.h"
#include "plan/kernels/matmul/tuning.h"

struct bench_tuning {
    struct matmul_winner winner;
    struct tune_selection selection;
};
