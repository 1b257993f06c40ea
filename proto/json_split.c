/* Finds the items of an array, minding only strings and brackets. */
#include <stdlib.h>

#include "proto/json_scan.h"

static struct json_span trim(const char *start, const char *end)
{
    while (start < end && json_is_space(*start))
        start++;
    while (start < end && json_is_space(end[-1]))
        end--;
    return (struct json_span){start, (size_t)(end - start)};
}

/* The first comma or closing bracket that is not within the item, or `end`. */
static const char *find_item_end(const char *at, const char *end)
{
    size_t depth = 0;
    for (bool quoted = false; at < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\' && at + 1 < end;
        else if (*at == '[' || *at == '{')
            depth++;
        else if (depth == 0 && (*at == ',' || *at == ']' || *at == '}'))
            break;
        else if (*at == ']' || *at == '}')
            depth--;
    }
    return at;
}

static enum status add_item(struct json_items *items, struct json_span item, struct error *err)
{
    size_t count = items->count;
    bool full = (count & (count - 1)) == 0; /* The room doubles at each power of two. */
    if (full) {
        struct json_span *grown = reallocarray(items->items, count ? 2 * count : 1, sizeof *grown);
        if (!grown)
            return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for %zu JSON items", count);
        items->items = grown;
    }
    items->items[items->count++] = item;
    return STATUS_OK;
}

/* Sets is_array only if the commas and the last bracket are as they should be. */
static enum status split_array(struct json_span array, struct json_items *out, struct error *err)
{
    const char *last = array.chars + array.size - 1;
    if (*last != ']')
        return STATUS_OK;
    const char *at = trim(array.chars + 1, last).size > 0 ? array.chars : last;
    while (at < last) {
        const char *end = find_item_end(at + 1, last);
        struct json_span item = trim(at + 1, end);
        if (item.size == 0 || json_bom_size(item.chars, item.size) || (end < last && *end != ','))
            return STATUS_OK;
        TRY(add_item(out, item, err));
        at = end;
    }
    out->is_array = true;
    return STATUS_OK;
}

static enum status split(const char *chars, size_t size, struct json_limits limits,
                         struct json_items *out, struct error *err)
{
    size_t bom = json_bom_size(chars, size);
    struct json_span value = trim(chars + bom, chars + size);
    if (value.size > 0 && value.chars[0] == '[') {
        struct json_document unused = {0};
        enum status status = json_scan(chars + bom, size - bom, limits, &unused, err);
        json_document_free(&unused);
        TRY(status);
        TRY(split_array(value, out, err));
    }
    if (out->is_array)
        return STATUS_OK;
    out->count = 0;
    return add_item(out, (struct json_span){chars, size}, err);
}

enum status json_split(const char *chars, size_t size, struct json_limits limits,
                       struct json_items *out, struct error *err)
{
    *out = (struct json_items){0};
    enum status status = split(chars, size, limits, out, err);
    if (status != STATUS_OK) {
        free(out->items);
        *out = (struct json_items){0};
    }
    return status;
}

static enum status check_loads(const char *chars, size_t size, struct error *err)
{
    struct json_document document;
    TRY(json_document_load(chars, size, (struct json_limits){0}, &document, err));
    json_document_free(&document);
    return STATUS_OK;
}

/* With blanks for the items before it, so that its fault keeps its line and column. */
static enum status locate_fault(struct json_span whole, const char *first, const char *faulty,
                                struct error *err)
{
    struct text text = {0};
    text_append_bytes(&text, whole.chars, (size_t)(first - whole.chars));
    for (const char *at = first; at < faulty; at++)
        if ((*at & 0xc0) != 0x80)
            text_append(&text, *at == '\n' ? "\n" : " ");
    text_append_bytes(&text, faulty, (size_t)(whole.chars + whole.size - faulty));
    enum status status = text.failed ? err->status : check_loads(text.chars, text.length, err);
    text_free(&text);
    return status;
}

enum status json_items_check(const char *chars, size_t size, const struct json_items *items,
                             struct error *err)
{
    for (size_t i = 0; i < items->count; i++) {
        struct json_span item = items->items[i];
        enum status status = check_loads(item.chars, item.size, err);
        if (status == STATUS_BAD_REQUEST && items->is_array)
            return locate_fault((struct json_span){chars, size}, items->items[0].chars, item.chars,
                                err);
        TRY(status);
    }
    return STATUS_OK;
}
