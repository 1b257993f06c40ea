/* CSV, under each option: what is read, once written out, reads back the same. */
#include "api/formats/csv/csv.h"
#include "fuzz.h"

static struct csv_options choose_options(void)
{
    struct csv_options options = {0};
    if (fuzz_choice(2))
        options.dtype = (enum dtype)(1 + fuzz_choice(DTYPE_END - 1));
    if (fuzz_choice(4) == 0)
        options.delimiter = ",;\t |"[fuzz_choice(5)];
    if (fuzz_choice(4) == 0)
        options.decimal = ".,"[fuzz_choice(2)];
    options.skip_given = fuzz_choice(8) == 0;
    options.skip = options.skip_given ? fuzz_choice(3) : 0;
    options.empty_rows = (enum csv_empty_rows)fuzz_choice(3);
    static const char *const lists[] = {"1", "2-", "b,a", "3,1-2", "\"x\",0", "a,"};
    if (fuzz_choice(4) == 0)
        options.columns = lists[fuzz_choice(COUNT_OF(lists))];
    return options;
}

static struct text write_table(const struct tensor *tensor)
{
    const struct shape *shape = &tensor->type.shape;
    struct csv_writer writer = {.dtype = tensor->type.dtype,
                                .delimiter = ',',
                                .columns = shape->rank == 2 ? shape->dims[1] : 1};
    struct text text = {0};
    csv_write(&writer, &text, tensor->data, shape_count(shape));
    return text;
}

/* Compared as text, in which a NaN has no sign. */
static void check_round_trip(const struct tensor *tensor)
{
    struct text text = write_table(tensor);
    const struct csv_options options = {
        .dtype = tensor->type.dtype, .delimiter = ',', .decimal = '.', .skip_given = true};
    struct tensor again;
    struct csv_report report;
    struct error err;
    assert(csv_read(text.chars, text.length, &options, &again, &report, &err) == STATUS_OK);
    assert(shape_equal(&again.type.shape, &tensor->type.shape));
    struct text second = write_table(&again);
    assert(strcmp(text.chars, second.chars) == 0);
    text_free(&second);
    text_free(&text);
    free(again.data);
}

void fuzz_one(const char *bytes, size_t size)
{
    const struct csv_options options = choose_options();
    struct tensor tensor;
    struct csv_report report;
    struct error err;
    enum status status = csv_read(bytes, size, &options, &tensor, &report, &err);
    if (status != STATUS_OK) {
        check_refusal(status, &err);
        return;
    }
    const struct shape *shape = &tensor.type.shape;
    check_type(&tensor.type);
    assert(options.dtype == DTYPE_NONE || tensor.type.dtype == options.dtype);
    assert(shape->rank <= 2 && shape_count(shape) <= size + 1);
    assert(report.missing <= shape_count(shape));
    for (unsigned axis = 0; axis < shape->rank; axis++)
        assert(shape->dims[axis] != 1);
    assert(memchr(report.header, '\0', sizeof report.header));
    if (shape_count(shape) > 0)
        check_round_trip(&tensor);
    free(tensor.data);
}
