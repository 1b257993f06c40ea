/* Chooses a dtype for numbers that name none. */
#include "proto/tensor/dtype_default.h"

#include <math.h>
#include <stdlib.h>

#include "proto/tensor/element_text.h"

static void add_large(struct dtype_default *choice, const struct numeral *numeral)
{
    float single = 0;
    bool overflows = !numeral_store(numeral, DTYPE_F32, &single);
    bool whole = numeral->whole_in_full ||
                 (fabs(numeral->nearest) < 0x1p64 && numeral->nearest == trunc(numeral->nearest) &&
                  abs(numeral->excess) != NUMERAL_ABOVE);
    choice->not_f32 |= overflows || (whole && (single != numeral->nearest || numeral->excess));
    if (numeral->whole_in_full && numeral->excess && !choice->not_f64) {
        choice->not_f64 = true;
        choice->beyond_f64 = *numeral;
    }
}

void dtype_default_add(struct dtype_default *choice, const struct numeral *numeral)
{
    if (fabs(numeral->nearest) > F32_WHOLE_LIMIT)
        add_large(choice, numeral);
    uint64_t unused;
    choice->not_i64 = choice->not_i64 || !numeral_store(numeral, DTYPE_I64, &unused);
    choice->not_u64 = choice->not_u64 || !numeral_store(numeral, DTYPE_U64, &unused);
}

static enum status refuse(const struct numeral *numeral, struct error *err)
{
    uint64_t bits;
    enum dtype dtype = numeral->nearest < 0 ? DTYPE_I64 : DTYPE_U64;
    if (!numeral_store(numeral, dtype, &bits))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "no dtype holds the whole number near %s exactly; name a dtype such as "
                         "f64 to have it rounded",
                         element_text(DTYPE_F64, &numeral->nearest).chars);
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "no dtype holds all of these numbers: f64 would change %s, and neither i64 "
                     "nor u64 holds it and the others too; name a dtype such as f64 to have them "
                     "rounded",
                     element_text(dtype, &bits).chars);
}

enum status dtype_default_choose(const struct dtype_default *choice, enum dtype *out,
                                 struct error *err)
{
    if (!choice->not_f64)
        *out = choice->not_f32 ? DTYPE_F64 : DTYPE_F32;
    else if (!choice->not_i64 || !choice->not_u64)
        *out = choice->not_i64 ? DTYPE_U64 : DTYPE_I64;
    else
        return refuse(&choice->beyond_f64, err);
    return STATUS_OK;
}
