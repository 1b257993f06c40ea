/* Tells the format of a PUT's body. Raw bytes can start as JSON does, so a body that may be raw is
 * held for as long as it reads like JSON, which for real elements is a byte or two. */
#include "api/formats/sniff.h"

#include <string.h>

#include "proto/formats/npy.h"
#include "proto/formats/safetensors.h"

_Static_assert((int)SAFETENSORS_MAGIC_SIZE >= NPY_MAGIC_SIZE, "sniff waits for the longer magic");

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static void scan(struct sniffer *sniffer, const char *bytes, size_t size, bool whole)
{
    if (sniffer->binary)
        return;
    const char *text = bytes + sniffer->scanned;
    size_t length = size - sniffer->scanned;
    sniffer->scanned = size;
    struct error ignored;
    bool is_text =
        charset_decoder_step(&sniffer->decoder, &text, &length, whole, &ignored) == STATUS_OK;
    for (size_t i = 0; i < length && !sniffer->binary; i++) {
        char c = text[i];
        if (is_one_of(c, " \t\r\n"))
            continue;
        sniffer->binary = c < ' ' || c > '~';
        sniffer->last = c;
        if (!sniffer->first)
            sniffer->first = c;
    }
    sniffer->binary |= !is_text;
}

static enum guess guess_undescribed(const struct sniffer *sniffer, bool at_end)
{
    if (is_one_of(sniffer->first, "[{"))
        return GUESS_JSON;
    if (sniffer->binary)
        return GUESS_UNKNOWN;
    if (!sniffer->first && !at_end)
        return GUESS_NEEDS_MORE;
    return is_one_of(sniffer->first, "-0123456789\"tfNI") ? GUESS_JSON : GUESS_UNKNOWN;
}

/* Only an array or an object counts as JSON here: the raw byte 0x35 is not the number 5. */
static enum guess guess_described(const struct sniffer *sniffer, size_t size, bool whole)
{
    if (sniffer->binary || (sniffer->first && !is_one_of(sniffer->first, "[{")))
        return GUESS_RAW;
    if (!whole && size <= sniffer->max_json_bytes)
        return GUESS_NEEDS_MORE;
    if (!sniffer->first)
        return GUESS_RAW;
    if (!whole || size != sniffer->raw_bytes)
        return GUESS_JSON;
    return is_one_of(sniffer->last, "]}") ? GUESS_JSON_IF_IT_PARSES : GUESS_RAW;
}

enum guess sniff(struct sniffer *sniffer, const char *bytes, size_t size, bool whole)
{
    if (size < SAFETENSORS_MAGIC_SIZE && !whole)
        return GUESS_NEEDS_MORE;
    if (npy_has_magic(bytes, size) || (!sniffer->may_be_raw && npy_is_archive(bytes, size)))
        return GUESS_NPY;
    if (!sniffer->may_be_raw && safetensors_has_magic(bytes, size))
        return GUESS_SAFETENSORS;
    scan(sniffer, bytes, size, whole);
    return sniffer->may_be_raw
               ? guess_described(sniffer, size, whole)
               : guess_undescribed(sniffer, whole || size > sniffer->max_json_bytes);
}

void sniffer_free(struct sniffer *sniffer)
{
    charset_decoder_free(&sniffer->decoder);
}
