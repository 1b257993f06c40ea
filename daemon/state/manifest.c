/* Each line has a checksum of its own, so that damage costs only the lines that it touches. */
#include "state/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/table.h"
#include "proto/base64.h"
#include "proto/name.h"

#define FIRST_LINE "gpuserve manifest 1"

enum { CHECKSUM_CHARS = 16, MAX_WORDS = 5, DECIMAL = 10, HEX = 16 };

static void add_line(struct text *out, struct text *line)
{
    const char *chars = alloc_checked_text(line);
    text_printf(out, "%016" PRIx64 " %s\n", XXH3_64bits(chars, line->length), chars);
    text_free(line);
}

void manifest_print(const struct manifest *manifest, struct text *out)
{
    struct text line = {0};
    text_append(&line, FIRST_LINE);
    add_line(out, &line);
    for (size_t i = 0; i < manifest->buffers.count; i++) {
        const struct manifest_buffer *buffer = &manifest->buffers.items[i];
        text_printf(&line, "buffer %s %016" PRIx64 " %" PRIu64, buffer->name, buffer->file,
                    buffer->ttl_ns);
        add_line(out, &line);
    }
    for (size_t i = 0; i < manifest->receipts.count; i++) {
        const struct manifest_receipt *receipt = &manifest->receipts.items[i];
        text_append(&line, "receipt ");
        base64_encode(&line, receipt->key, strlen(receipt->key));
        text_printf(&line, " %016" PRIx64 " %016" PRIx64 " %" PRIu64, receipt->digest[0],
                    receipt->digest[1], receipt->jobs);
        add_line(out, &line);
    }
    text_printf(&line, "end %zu", manifest->buffers.count + manifest->receipts.count);
    add_line(out, &line);
}

static bool parse_number(const char *word, int base, uint64_t *out)
{
    char *end = NULL;
    *out = word ? strtoull(word, &end, base) : 0;
    return word && end > word && !*end;
}

struct parser {
    struct arena *arena;
    struct manifest *out;
    struct table names, keys; /* A line that is repeated has a sound checksum. */
};

static bool is_new(struct table *seen, const char *text)
{
    if (table_find(seen, text, strlen(text)))
        return false;
    table_insert(seen, text, strlen(text), seen);
    return true;
}

static bool parse_buffer(struct parser *parser, char *const *words)
{
    struct manifest_buffer buffer = {.name = words[1]};
    struct error ignored;
    if (!parse_number(words[2], HEX, &buffer.file) || buffer.file == 0 ||
        !parse_number(words[3], DECIMAL, &buffer.ttl_ns) ||
        name_check("buffer", buffer.name, &ignored) != STATUS_OK ||
        !is_new(&parser->names, buffer.name))
        return false;
    *ARRAY_PUSH(parser->arena, &parser->out->buffers) = buffer;
    return true;
}

static bool parse_receipt(struct parser *parser, char *const *words)
{
    struct manifest_receipt receipt = {0};
    struct text key = {0};
    struct error ignored;
    bool sound = parse_number(words[2], HEX, &receipt.digest[0]) &&
                 parse_number(words[3], HEX, &receipt.digest[1]) &&
                 parse_number(words[4], DECIMAL, &receipt.jobs) && receipt.jobs > 0 &&
                 base64_decode(&key, words[1], strlen(words[1]), &ignored) == STATUS_OK;
    receipt.key = arena_string(parser->arena, alloc_checked_text(&key));
    text_free(&key);
    if (!sound || !is_new(&parser->keys, receipt.key))
        return false;
    *ARRAY_PUSH(parser->arena, &parser->out->receipts) = receipt;
    return true;
}

/* What follows the checksum, or NULL if that is wrong. */
static char *check_line(char *line, size_t size)
{
    if (size <= CHECKSUM_CHARS || line[CHECKSUM_CHARS] != ' ')
        return NULL;
    char expected[CHECKSUM_CHARS + 1], *rest = line + CHECKSUM_CHARS + 1;
    (void)snprintf(expected, sizeof expected, "%016" PRIx64,
                   XXH3_64bits(rest, size - CHECKSUM_CHARS - 1));
    return memcmp(line, expected, CHECKSUM_CHARS) == 0 ? rest : NULL;
}

static bool parse_line(struct parser *parser, char *line, bool last)
{
    char *words[MAX_WORDS] = {0};
    for (size_t i = 0; i < MAX_WORDS && line; i++)
        words[i] = strsep(&line, " ");
    if (strcmp(words[0], "buffer") == 0)
        return parse_buffer(parser, words) && !last;
    if (strcmp(words[0], "receipt") == 0)
        return parse_receipt(parser, words) && !last;
    uint64_t count = 0;
    return last && strcmp(words[0], "end") == 0 && parse_number(words[1], DECIMAL, &count) &&
           count == parser->names.count + parser->keys.count;
}

bool manifest_parse(const char *text, size_t size, struct arena *arena, struct manifest *out)
{
    *out = (struct manifest){0};
    struct parser parser = {.arena = arena, .out = out};
    char *first = memcpy(arena_alloc(arena, size + 1, 1), text, size), *end = first + size;
    bool whole = size > 0 && end[-1] == '\n';
    for (char *line = first, *stop; (stop = memchr(line, '\n', (size_t)(end - line)));
         line = stop + 1) {
        *stop = '\0';
        char *rest = check_line(line, (size_t)(stop - line));
        bool last = stop + 1 == end;
        if (rest && line == first)
            whole &= strcmp(rest, FIRST_LINE) == 0 && !last;
        else
            whole &= rest && parse_line(&parser, rest, last);
    }
    table_free(&parser.names);
    table_free(&parser.keys);
    return whole;
}

void manifest_add_receipt(struct manifest *manifest, struct arena *arena,
                          struct manifest_receipt receipt)
{
    struct manifest_receipt *items = manifest->receipts.items;
    size_t kept = 0;
    for (size_t i = 0; i < manifest->receipts.count; i++) {
        if (strcmp(items[i].key, receipt.key) != 0)
            items[kept++] = items[i];
        else if (memcmp(items[i].digest, receipt.digest, sizeof receipt.digest) == 0)
            receipt.jobs += items[i].jobs;
    }
    if (kept >= MANIFEST_RECEIPTS)
        memmove(items, items + 1, --kept * sizeof *items);
    manifest->receipts.count = kept;
    *ARRAY_PUSH(arena, &manifest->receipts) = receipt;
}
