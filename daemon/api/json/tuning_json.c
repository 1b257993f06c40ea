/* Reads winners, checking each against the device, and writes them. */
#include "api/json/tuning_json.h"

#include <inttypes.h>

#include "api/json/field.h"
#include "plan/graph/typing.h"
#include "proto/json/writer.h"

static enum status read_word(const json_t *object, const char *key, const char **out,
                             struct error *err)
{
    const json_t *value = json_object_get(object, key);
    *out = json_string_value(value);
    if (!value)
        return error_set(err, STATUS_BAD_REQUEST, "every winner needs one");
    return *out ? STATUS_OK : field_refuse(value, "a string", err);
}

static enum status read_dtype(const json_t *object, enum dtype *out, struct error *err)
{
    const char *word = NULL;
    TRY(read_word(object, "dtype", &word, err));
    TRY(dtype_parse(word, out, err));
    if (dtype_is_float(*out))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "%s has no kernels to choose from; use f32, f16, bf16 or f64", word);
}

static enum status read_precision(const json_t *object, struct matmul_winner *winner,
                                  struct error *err)
{
    const char *word = NULL;
    if (field_get(object, "precision"))
        TRY(read_word(object, "precision", &word, err));
    TRY(matmul_precision_parse(word, &winner->precision, err));
    if (winner->precision == PRECISION_AUTO || winner->dtype == DTYPE_F32)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT, "only f32 can be %s; leave it out for %s", word,
                     dtype_name(winner->dtype));
}

/* If the value is missing, *out keeps its default. A default of 0 means that the value is
 * required. */
static enum status read_extent(const json_t *value, uint32_t *out, struct error *err)
{
    if (!value)
        return *out ? STATUS_OK : error_set(err, STATUS_BAD_REQUEST, "every winner needs one");
    uint64_t count = 0;
    TRY(field_read_count(NULL, value, &count, err));
    if (count > UINT32_MAX)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%" PRIu64 " is more than any product has; the limit is %" PRIu32, count,
                         UINT32_MAX);
    *out = (uint32_t)count;
    return STATUS_OK;
}

/* Reads everything but the kernel, of which it only gives the name. */
static enum status read_winner(const json_t *object, struct matmul_winner *out, const char **kernel,
                               struct error *err)
{
    static const char *const keys[] = {"batch", "m", "k", "n", "dtype", "precision", "kernel"};
    if (!json_is_object(object))
        return field_refuse(object, "an object for each winner", err);
    TRY(json_keys_check(object, keys, COUNT_OF(keys), err));

    *out = (struct matmul_winner){.batch = 1};
    TRY(field_within(read_dtype(object, &out->dtype, err), "dtype", err));
    TRY(field_within(read_precision(object, out, err), "precision", err));
    uint32_t *extents[] = {&out->batch, &out->m, &out->k, &out->n};
    for (size_t i = 0; i < COUNT_OF(extents); i++)
        TRY(field_within(read_extent(field_get(object, keys[i]), extents[i], err), keys[i], err));
    return field_within(read_word(object, "kernel", kernel, err), "kernel", err);
}

static enum status check_is_new(const struct tuning *tuning, const struct matmul_winner *winner,
                                struct error *err)
{
    for (size_t i = 0; i < tuning->count; i++) {
        const struct matmul_winner *old = &tuning->winners[i];
        if (old->dtype == winner->dtype && old->precision == winner->precision &&
            old->batch == winner->batch && old->m == winner->m && old->k == winner->k &&
            old->n == winner->n)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "winner %zu has the same dtype, precision and shape; keep one of them",
                             i);
    }
    return STATUS_OK;
}

static enum status add_winner(const struct caps *caps, const json_t *object,
                              tuning_dropped_fn *dropped, struct tuning *tuning, struct error *err)
{
    struct matmul_winner winner = {0};
    const char *name = NULL;
    TRY(read_winner(object, &winner, &name, err));
    TRY(check_is_new(tuning, &winner, err));
    enum status status =
        matmul_kernel_find(caps, name, winner.dtype, winner.precision, &winner.kernel, err);
    if (status == STATUS_OK)
        tuning->winners[tuning->count++] = winner;
    else if (dropped)
        dropped(err);
    return dropped ? STATUS_OK : field_within(status, "kernel", err);
}

static enum status read_winners(const struct caps *caps, const json_t *array,
                                tuning_dropped_fn *dropped, struct tuning *out, struct error *err)
{
    if (!array)
        return error_set(err, STATUS_BAD_REQUEST, "give an array, which is empty for none");
    if (!json_is_array(array))
        return field_refuse(array, "an array", err);
    if (json_array_size(array) > TUNING_MAX_WINNERS)
        return error_set(err, STATUS_TOO_LARGE,
                         "there are %zu, and the limit is %d; leave some out, or start afresh with "
                         "gpuctl tune --reset",
                         json_array_size(array), TUNING_MAX_WINNERS);
    out->count = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        if (add_winner(caps, json_array_get(array, i), dropped, out, err) != STATUS_OK)
            return error_within(err, "/%zu", i);
    return STATUS_OK;
}

enum status tuning_read(const struct caps *caps, const json_t *object, tuning_dropped_fn *dropped,
                        struct tuning *out, struct error *err)
{
    const json_t *array = json_object_get(object, "winners");
    return field_within(read_winners(caps, array, dropped, out, err), "winners", err);
}

static void write_winner(struct text *out, const char *key, const struct matmul_winner *winner)
{
    json_write_object(out, key);
    json_write_string(out, "dtype", dtype_name(winner->dtype));
    json_write_string(out, "precision", matmul_precision_names[winner->precision]);
    json_write_count(out, "batch", winner->batch);
    json_write_count(out, "m", winner->m);
    json_write_count(out, "k", winner->k);
    json_write_count(out, "n", winner->n);
    json_write_string(out, "kernel", matmul_kernel_name(winner->kernel).chars);
    json_write_object_end(out);
}

void tuning_write(struct text *out, const struct tuning *tuning)
{
    json_write_array(out, "winners");
    for (size_t i = 0; i < tuning->count; i++)
        write_winner(out, NULL, &tuning->winners[i]);
    json_write_array_end(out);
}

void tuning_write_selection(struct text *out, const struct bench_tuning *tuning)
{
    const struct tune_selection *selection = &tuning->selection;
    const struct tune_candidate *present = &selection->entries[0];
    write_winner(out, "winner", &tuning->winner);
    json_write_string(out, "present", matmul_kernel_name(present->kernel).chars);
    if (present->result == CANDIDATE_VERIFIED && selection->winner->timing.p50_ms > 0)
        json_write_real(out, "gain", present->timing.p50_ms / selection->winner->timing.p50_ms);

    json_write_array(out, "candidates");
    for (size_t i = 0; i < selection->count; i++) {
        const struct tune_candidate *entry = &selection->entries[i];
        json_write_object(out, NULL);
        json_write_string(out, "kernel", matmul_kernel_name(entry->kernel).chars);
        json_write_string(out, "standing", candidate_result_name(entry->result));
        json_write_real(out, "p50_ms", entry->timing.p50_ms);
        json_write_object_end(out);
    }
    json_write_array_end(out);
}
