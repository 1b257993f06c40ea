/* The one place where bytes become UTF-8 text. A BOM names their encoding; without one the caller's
 * charset does, and without that they are UTF-8. Bytes that are meant as UTF-8 pass unchecked, so
 * that a stray byte is refused by the parser that meets it, and is harmless in a comment. */
#pragma once

#include "proto/base/error.h"
#include "proto/text/text.h"

/* Fails with STATUS_UNSUPPORTED_ENCODING unless iconv knows the name. Accepts NULL. */
MUST_USE enum status charset_check(const char *charset, struct error *err);

/* Decodes a stream. Zero it, then set `charset`, which is borrowed and may be NULL. */
struct charset_decoder {
    const char *charset;

    bool started;
    void *converter;   /* An iconv_t; NULL for UTF-8. */
    struct text input; /* The start of a BOM or of a character. */
    struct text output;
    uint64_t offset; /* Of `input` in the stream. */
};

/* Takes the next bytes, split anywhere, and replaces *bytes and *size by their text, which lasts
 * until the next call. Fails with STATUS_BAD_REQUEST for bytes that the encoding does not allow,
 * and gives the text before them; or with STATUS_UNSUPPORTED_ENCODING or STATUS_OUT_OF_MEMORY. */
MUST_USE enum status charset_decoder_step(struct charset_decoder *decoder, const char **bytes,
                                          size_t *size, bool last, struct error *err);
void charset_decoder_free(struct charset_decoder *decoder);

/* Decodes a whole text in place, and fails likewise. `charset` may be NULL. */
MUST_USE enum status charset_decode(struct text *text, const char *charset, struct error *err);
