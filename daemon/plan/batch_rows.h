/* Checks what a program promises with its `batch` symbol. */
#pragma once

#include "plan/draft.h"

/* Fails with STATUS_INVALID_ARGUMENT if the program changes a buffer or mixes the symbol's rows.
 * Otherwise sets the draft's `rows` and its returns' strides, unless the rows are empty or no more
 * would fit. */
MUST_USE enum status batch_rows_prove(struct draft *draft, struct error *err);
