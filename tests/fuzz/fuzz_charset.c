/* Decoding text: the result is the same however the bytes arrive, and a repaired string is UTF-8.
 */
#include "fuzz.h"
#include "proto/base/utf8.h"
#include "proto/text/charset.h"

static enum status decode_in_pieces(const char *bytes, size_t size, const char *charset,
                                    struct text *out)
{
    struct charset_decoder decoder = {.charset = charset};
    struct error err;
    enum status status = STATUS_OK;
    bool last = false;
    for (size_t at = 0; status == STATUS_OK && !last;) {
        size_t length = 1 + fuzz_choice(5);
        length = length < size - at ? length : size - at;
        last = length == 0;
        char *piece = fuzz_copy(bytes + at, length);
        const char *text = piece;
        at += length;
        status = charset_decoder_step(&decoder, &text, &length, last, &err);
        if (status == STATUS_OK)
            text_append_bytes(out, text, length);
        free(piece);
    }
    charset_decoder_free(&decoder);
    return status;
}

void fuzz_one(const char *bytes, size_t size)
{
    static const char *const charsets[] = {NULL, "windows-1252", "shift_jis", "utf-16le"};
    const char *charset = charsets[fuzz_choice(COUNT_OF(charsets))];
    struct text whole = {0}, pieces = {0};
    text_append_bytes(&whole, bytes, size);
    struct error err;
    enum status status = charset_decode(&whole, charset, &err);
    assert(decode_in_pieces(bytes, size, charset, &pieces) == status);
    if (status != STATUS_OK)
        check_refusal(status, &err);
    else
        assert(whole.length == pieces.length &&
               (whole.length == 0 || !memcmp(whole.chars, pieces.chars, whole.length)));

    if (whole.length > 0) {
        utf8_repair(whole.chars);
        json_t *string = json_string(whole.chars); /* NULL unless jansson agrees. */
        assert(string);
        json_decref(string);
    }
    text_free(&whole);
    text_free(&pieces);
}
