/* Telling a body's format, however its bytes are split. */
#include <string.h>

#include "api/formats/sniff.h"
#include "proto/base/attributes.h"
#include "unit.h"

enum { MAX_JSON_BYTES = 16, NOT_DESCRIBED = -1 };

static enum guess guess_in_pieces(const char *body, int raw_bytes, size_t piece)
{
    struct sniffer sniffer = {.may_be_raw = raw_bytes != NOT_DESCRIBED,
                              .raw_bytes = (uint64_t)raw_bytes,
                              .max_json_bytes = MAX_JSON_BYTES};
    size_t length = strlen(body);
    enum guess guess = GUESS_NEEDS_MORE;
    for (size_t size = 0; size < length && guess == GUESS_NEEDS_MORE;) {
        assert_true(size <= MAX_JSON_BYTES);
        size = size + piece < length ? size + piece : length;
        guess = sniff(&sniffer, body, size, false);
    }
    if (guess == GUESS_NEEDS_MORE)
        guess = sniff(&sniffer, body, length, true);
    sniffer_free(&sniffer);
    return guess;
}

TEST(each_body_gets_its_format)
{
    static const struct {
        const char *body;
        int raw_bytes;
        enum guess expected;
    } cases[] = {
        {"\x93NUMPY", NOT_DESCRIBED, GUESS_NPY},
        {"\x93NUMPY", 6, GUESS_NPY},
        {"\xEF\xBB\xBF \r\n   [1]", NOT_DESCRIBED, GUESS_JSON},
        {"-1.5", NOT_DESCRIBED, GUESS_JSON},
        {"NaN", NOT_DESCRIBED, GUESS_JSON},
        {"Infinity", NOT_DESCRIBED, GUESS_JSON},
        {"", NOT_DESCRIBED, GUESS_UNKNOWN},
        {"1\x01", NOT_DESCRIBED, GUESS_UNKNOWN},
        {"                  ", NOT_DESCRIBED, GUESS_UNKNOWN},
        {"", 0, GUESS_RAW},
        {"5", 1, GUESS_RAW},
        {"[1,2,3,4\x80]", 10, GUESS_RAW},
        {"[[[[[[[[", 8, GUESS_RAW},
        {"                  ", 18, GUESS_RAW},
        {"[10,  2]", 8, GUESS_JSON_IF_IT_PARSES},
        {"[10,2]", 8, GUESS_JSON},
        {"[1,2,3,4,5,6,7,8,9]", 19, GUESS_JSON}, /* Refused as too long, not misread as raw. */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t piece = 1; piece < 20; piece++)
            assert_int_equal(guess_in_pieces(cases[i].body, cases[i].raw_bytes, piece),
                             cases[i].expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_body_gets_its_format)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
