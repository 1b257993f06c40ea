/* Prints each diagnostic of a kernel: FILE:LINE:COLUMN, the message, the source line, and a caret
 * under the place. */
#include "cli/core/diagnostics.h"

#include <inttypes.h>
#include <string.h>

#include "cli/core/whole_file.h"
#include "cli/io/terminal.h"
#include "proto/base/utf8.h"
#include "proto/json/writer.h"

/* Of a long line, only this many characters are shown on each side of the place. */
enum { CONTEXT_CHARS = 100 };

enum outcome listing_read(const struct cli *cli, const char *path, struct listing *out)
{
    static const struct whole_file_kind kind = {.what = "a kernel", .may_be_binary = true};
    *out = (struct listing){.path = strcmp(path, "-") == 0 ? "<stdin>" : path};
    return whole_file_read(cli, path, kind, &out->contents);
}

/* NULL if there is no such line. */
static const char *find_line(const char *text, uint32_t number)
{
    for (; number > 1; number--) {
        text += strcspn(text, "\r\n");
        if (!*text)
            return NULL;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : 1;
    }
    return text;
}

static void quote(const char *line, uint32_t number, uint32_t column)
{
    struct text shown = {0};
    text_append(&shown, "");
    size_t indent = 0;
    for (uint64_t at = 1; *line && !strchr("\r\n", *line) && at < (uint64_t)column + CONTEXT_CHARS;
         at++) {
        size_t size = utf8_char_size(line);
        char character[8] = "?";
        if (size > 0)
            snprintf(character, sizeof character, "%.*s", (int)size, line);
        line += size ? size : 1;
        if (at + CONTEXT_CHARS < column)
            continue;
        size_t before = shown.length;
        terminal_escape(&shown, character[0] == '\t' ? "    " : character);
        if (at < column) /* What comes out as it went in is one character wide. */
            indent += shown.length - before == size ? 1 : shown.length - before;
    }
    terminal_line(stderr, "%5" PRIu32 " | %s", number, shown.chars);
    if (column > 0)
        terminal_line(stderr, "%5s | %*s^", "", (int)indent, "");
    text_free(&shown);
}

static void print_one(const struct listing *listing, const char *message, uint32_t line,
                      uint32_t column)
{
    char place[32] = "";
    if (line > 0 && column > 0)
        snprintf(place, sizeof place, ":%" PRIu32 ":%" PRIu32, line, column);
    else if (line > 0)
        snprintf(place, sizeof place, ":%" PRIu32, line);
    terminal_line(stderr, "%s%s: error: %s", listing ? listing->path : "<source>", place, message);
    const char *text = listing && line > 0 ? find_line(listing->contents.chars, line) : NULL;
    if (text)
        quote(text, line, column);
}

bool diagnostics_report(const struct cli *cli, gpuserve_status status)
{
    uint32_t line = 0;
    uint32_t column = 0;
    if (!gpuserve_client_diagnostic(cli->client, 0, &line, &column))
        return false;

    struct text json = {0};
    json_write_object(&json, NULL);
    json_write_string(&json, "code", gpuserve_status_name(status));
    json_write_string(&json, "detail", gpuserve_client_error(cli->client));
    json_write_array(&json, "diagnostics");
    const char *message = NULL;
    for (size_t i = 0; (message = gpuserve_client_diagnostic(cli->client, i, &line, &column));
         i++) {
        json_write_object(&json, NULL);
        json_write_count(&json, "line", line);
        json_write_count(&json, "column", column);
        json_write_string(&json, "message", message);
        json_write_object_end(&json);
        if (!cli->json)
            print_one(cli->listing, message, line, column);
    }
    json_write_array_end(&json);
    json_write_object_end(&json);
    if (cli->json)
        terminal_json_finish(stderr, &json);
    text_free(&json);
    return true;
}
