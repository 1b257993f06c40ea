/* Turns bytes into UTF-8 with iconv. */
#include "proto/text/charset.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "proto/base/libc_iconv.h"

enum { MAX_BOM_SIZE = 4 };

struct bom {
    const char *charset; /* NULL if there is no BOM. */
    size_t size;
};

static struct bom find_bom(const char *bytes, size_t size)
{
    static const struct {
        const char *bytes;
        struct bom bom;
    } marks[] = {
        {"\xEF\xBB\xBF", {"UTF-8", 3}},    {"\xFF\xFE\0\0", {"UTF-32LE", 4}},
        {"\0\0\xFE\xFF", {"UTF-32BE", 4}}, {"\xFF\xFE", {"UTF-16LE", 2}},
        {"\xFE\xFF", {"UTF-16BE", 2}},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (size >= marks[i].bom.size && !memcmp(bytes, marks[i].bytes, marks[i].bom.size))
            return marks[i].bom;
    return (struct bom){0};
}

/* To iconv an empty name is the locale's, and a suffix such as //IGNORE drops bad bytes. */
static enum status open_converter(const char *charset, void **out, struct error *err)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.:";
    *out = NULL;
    if (!charset || !strcasecmp(charset, "UTF-8") || !strcasecmp(charset, "UTF8"))
        return STATUS_OK;
    if (*charset && !charset[strspn(charset, allowed)])
        *out = libc_iconv_open("UTF-8", charset);
    if (*out)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED_ENCODING,
                     "the charset \"%.64s\" is not known here; send the text as UTF-8, or name a "
                     "charset that iconv -l lists, such as windows-1252",
                     charset);
}

enum status charset_check(const char *charset, struct error *err)
{
    void *converter;
    TRY(open_converter(charset, &converter, err));
    if (converter)
        iconv_close(converter);
    return STATUS_OK;
}

static enum status refuse_memory(struct error *err)
{
    return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to decode the text");
}

/* Converts `input` into `output`, and keeps a character that has not yet come whole. */
static enum status convert(struct charset_decoder *decoder, const char *bytes, size_t size,
                           bool last, struct error *err)
{
    char *from = (char *)bytes;
    size_t left = size;
    int cause = E2BIG;
    decoder->output.length = 0;
    for (bool flushed = false; cause == E2BIG || (cause == 0 && last && !flushed);) {
        char block[4096], *to = block;
        size_t room = sizeof block;
        flushed = left == 0 && last; /* Some charsets hold a letter back for its accent. */
        size_t result = iconv(decoder->converter, flushed ? NULL : &from, &left, &to, &room);
        cause = result == (size_t)-1 ? errno : 0;
        text_append_bytes(&decoder->output, block, sizeof block - room);
    }
    decoder->offset += size - left;
    if (cause && (cause != EINVAL || last))
        return error_set(err, STATUS_BAD_REQUEST,
                         "the text is %s %s at byte %" PRIu64 "; save it again as UTF-8, or name "
                         "its true charset",
                         cause == EINVAL ? "cut in the middle of a character of" : "not valid",
                         decoder->charset, decoder->offset);

    struct text rest = {0};
    if (left > 0)
        text_append_bytes(&rest, from, left);
    text_free(&decoder->input);
    decoder->input = rest;
    return rest.failed || decoder->output.failed ? refuse_memory(err) : STATUS_OK;
}

static enum status start(struct charset_decoder *decoder, const char **bytes, size_t *size,
                         struct error *err)
{
    struct bom bom = find_bom(*bytes, *size);
    if (bom.charset)
        decoder->charset = bom.charset;
    *bytes += bom.size;
    *size -= bom.size;
    decoder->offset = bom.size;
    decoder->started = true;
    return open_converter(decoder->charset, &decoder->converter, err);
}

enum status charset_decoder_step(struct charset_decoder *decoder, const char **bytes, size_t *size,
                                 bool last, struct error *err)
{
    struct text *input = &decoder->input;
    bool too_few = !decoder->started && !last && input->length + *size < MAX_BOM_SIZE;
    if (input->length > 0 || too_few) {
        text_append_bytes(input, *bytes, *size);
        if (input->failed)
            return refuse_memory(err);
        *bytes = input->chars;
        *size = too_few ? 0 : input->length;
    }
    if (too_few)
        return STATUS_OK;
    if (!decoder->started)
        TRY(start(decoder, bytes, size, err));
    if (!decoder->converter) {
        input->length = 0;
        return STATUS_OK;
    }
    enum status status = convert(decoder, *bytes, *size, last, err);
    *bytes = decoder->output.chars;
    *size = decoder->output.length;
    return status;
}

void charset_decoder_free(struct charset_decoder *decoder)
{
    if (decoder->converter)
        iconv_close(decoder->converter);
    text_free(&decoder->input);
    text_free(&decoder->output);
    *decoder = (struct charset_decoder){0};
}

enum status charset_decode(struct text *text, const char *charset, struct error *err)
{
    struct charset_decoder decoder = {.charset = charset};
    const char *bytes = text->length ? text->chars : "";
    size_t size = text->length;
    enum status status = charset_decoder_step(&decoder, &bytes, &size, true, err);
    if (status == STATUS_OK && decoder.converter) {
        text_free(text);
        *text = decoder.output;
        decoder.output = (struct text){0};
    } else if (status == STATUS_OK && size < text->length) {
        memmove(text->chars, bytes, size + 1);
        text->length = size;
    }
    charset_decoder_free(&decoder);
    return status;
}
