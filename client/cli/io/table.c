/* Prints rows in aligned columns. */
#include "cli/io/table.h"

#include <assert.h>
#include <string.h>

#include "cli/io/need.h"
#include "cli/io/terminal.h"

enum { MAX_COLUMNS = 16, GAP = 2, CELLS_PER_BLOCK = 1024 };

void table_add(struct table *table, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *cell = need_vformat(format, list);
    va_end(list);

    if (table->count % CELLS_PER_BLOCK == 0) {
        struct text *cells =
            reallocarray(table->cells, table->count + CELLS_PER_BLOCK, sizeof *cells);
        need_memory(cells != NULL);
        table->cells = cells;
    }
    struct text safe = {0};
    terminal_escape(&safe, cell);
    table->cells[table->count++] = safe;
    free(cell);
}

struct table table_with_headings(const char *alignment, const char *const *headings)
{
    struct table table = {.alignment = alignment};
    for (size_t i = 0; alignment[i]; i++)
        table_add(&table, "%s", headings[i]);
    return table;
}

/* Takes each character for one column. */
static int width_of(const struct text *cell)
{
    int width = 0;
    for (size_t i = 0; i < cell->length; i++)
        width += (cell->chars[i] & 0xc0) != 0x80;
    return width;
}

static void print_row(FILE *file, const struct text *cells, const char *alignment,
                      const int *widths)
{
    int owed = 0; /* Spaces are held back, so that no line ends in them. */
    for (size_t i = 0; alignment[i]; i++) {
        int padding = widths[i] - width_of(&cells[i]);
        owed += alignment[i] == 'r' ? padding : 0;
        if (cells[i].length > 0) {
            fprintf(file, "%*s%s", owed, "", cells[i].chars);
            owed = 0;
        }
        owed += GAP + (alignment[i] == 'l' ? padding : 0);
    }
    fputc('\n', file);
}

void table_finish(struct table *table, FILE *file)
{
    size_t columns = strlen(table->alignment);
    assert(columns > 0 && columns <= MAX_COLUMNS && table->count % columns == 0);

    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->count; i++) {
        int width = width_of(&table->cells[i]);
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    for (size_t i = 0; i < table->count; i += columns)
        print_row(file, &table->cells[i], table->alignment, widths);
    table_drop(table);
}

void table_drop(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        text_free(&table->cells[i]);
    free(table->cells);
}
