/* Nothing changes in a program whose locale has a decimal comma. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"
#include "proto/formats/npy.h"
#include "proto/formats/tensor_json.h"

static void assert_locale_has_comma(void)
{
    char chars[8];
    snprintf(chars, sizeof chars, "%.1f", 0.5);
    assert_string_equal(chars, "0,5");
}

static void use_locale(const char *name)
{
    if (!setlocale(LC_ALL, name))
        fail_msg("there is no locale %s; on Debian, install locales-all", name);
    assert_locale_has_comma();
}

TEST(messages_and_text_keep_the_point)
{
    use_locale("de_DE.UTF-8");
    struct text text = {0};
    struct error err;
    text_printf(&text, "%g %s", 0.5, size_text(1536).chars);
    assert_string_equal(text.chars, "0.5 1.5 KiB");
    assert_refused(error_set(&err, STATUS_CONFLICT, "%g", 0.5), &err, STATUS_CONFLICT, "0.5");
    assert_locale_has_comma();
    text_free(&text);
}

TEST(tensors_and_headers_are_spelled_the_same)
{
    static const char json[] = "{\"dtype\":\"f64\",\"shape\":[2],\"data\":[0.5,1200.25]}";
    use_locale("de_DE.UTF-8");
    struct tensor tensor;
    struct text text = {0};
    struct error err;
    assert_ok(read_tensor(json, &tensor, NULL, &err));
    tensor_json_write(&text, &tensor, TENSOR_ENCODING_JSON);
    assert_string_equal(text.chars, json);
    text_free(&text);
    free(tensor.data);

    struct array_type type = {DTYPE_F32, {2, {1200, 3}}};
    assert_ok(npy_header_write(&text, &type, false, &err));
    assert_non_null(strstr(text.chars + 10, "(1200, 3)"));
    assert_locale_has_comma();
    text_free(&text);
}

TEST(a_capital_i_is_an_i_in_turkish_too)
{
    use_locale("tr_TR.UTF-8");
    enum dtype dtype;
    struct error err;
    assert_ok(dtype_parse("INT8", &dtype, &err));
    assert_int_equal(dtype, DTYPE_I8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_and_text_keep_the_point),
        cmocka_unit_test(tensors_and_headers_are_spelled_the_same),
        cmocka_unit_test(a_capital_i_is_an_i_in_turkish_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
