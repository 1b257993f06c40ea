/* CSV from any bytes at all, and back from its own writer. The end-to-end tests have the dialects.
 */
#include <stdlib.h>

#include "api/formats/csv/csv.h"
#include "common.h"

/* Under a sanitizer, this also shows that nothing is read past the text's end. */
TEST(any_text_is_read_or_refused)
{
    static const char *const pieces[] = {
        "1",  "0",    "234",  ",",   ",",    ";",    ".",        "\n",       "\n",
        "\r", "\t",   " ",    "\"",  "#",    "e",    "-",        "x",        "!",
        "|",  "\xC2", "\xA0", "nan", "true", "sep=", "\xFF\xFE", "\xEF\xBC",
    };
    uint64_t seed = 1;
    size_t tables = 0, refusals = 0;
    for (size_t round = 0; round < 50000; round++) {
        struct text text = {0};
        for (uint64_t count = 1 + next_random(&seed) % 12; count > 0; count--)
            text_append(&text, pieces[next_random(&seed) % COUNT_OF(pieces)]);
        char *bytes = tight_copy(text.chars, text.length);
        struct csv_options options = {.dtype = round % 2 ? DTYPE_F32 : DTYPE_I16,
                                      .decimal = "\0\0.,"[next_random(&seed) % 4],
                                      .delimiter = "\0\0\0,; "[next_random(&seed) % 6]};
        struct tensor tensor;
        struct csv_report report;
        struct error err;
        if (csv_read(bytes, text.length, &options, &tensor, &report, &err) == STATUS_OK) {
            assert_true(shape_count(&tensor.type.shape) <= text.length + 1);
            assert_non_null(csv_mark_name(report.delimiter));
            tables += shape_count(&tensor.type.shape) > 0;
            free(tensor.data);
        } else {
            assert_true(err.status == STATUS_BAD_REQUEST || err.status == STATUS_INVALID_ARGUMENT);
            assert_true(strlen(err.detail) < sizeof err.detail - 1); /* Its way out is not cut. */
            refusals++;
        }
        free(bytes);
        text_free(&text);
    }
    assert_true(tables > 1000 && refusals > 1000);
}

TEST(every_finite_half_float_reads_back_when_written_in_pieces)
{
    enum { COUNT = 0x7C00, COLUMNS = 31, PIECE = 1024 };
    static uint16_t bits[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        bits[i] = (uint16_t)i;
    static const enum dtype dtypes[] = {DTYPE_F16, DTYPE_BF16};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        struct csv_writer writer = {.dtype = dtypes[i], .delimiter = ',', .columns = COLUMNS};
        struct text text = {0};
        for (size_t done = 0; done < COUNT; done += PIECE)
            csv_write(&writer, &text, bits + done, PIECE);

        struct tensor tensor;
        struct csv_report report;
        struct error err;
        assert_ok(csv_read(text.chars, text.length, &(struct csv_options){.dtype = dtypes[i]},
                           &tensor, &report, &err));
        assert_string_equal(shape_text(&tensor.type.shape).chars, "[1024,31]");
        assert_memory_equal(tensor.data, bits, sizeof bits);
        free(tensor.data);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_is_read_or_refused),
        cmocka_unit_test(every_finite_half_float_reads_back_when_written_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
