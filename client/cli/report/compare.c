/* Matches cases by what they ran, and divides the figures that their layout names. */
#include "cli/report/compare.h"

#include "cli/io/need.h"
#include "cli/io/table.h"
#include "cli/io/terminal.h"
#include "cli/report/cases/remarks.h"
#include "cli/report/cases/section.h"

static bool is_same_case(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"name",         "category", "variant",   "dtype",
                                       "input_shapes", "order",    "workgroup", "connections"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *x = json_object_get(a, keys[i]), *y = json_object_get(b, keys[i]);
        if ((x || y) && !json_equal(x, y))
            return false;
    }
    return true;
}

static const json_t *find_same(const json_t *report, const json_t *entry)
{
    size_t index;
    const json_t *other;
    json_array_foreach (json_object_get(report, "cases"), index, other) {
        if (is_same_case(entry, other))
            return other;
    }
    return NULL;
}

json_t *compare_reports(const json_t *old, const json_t *report)
{
    json_t *rows = json_array();
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, "cases"), index, entry) {
        const struct score *score = &entry_layout(entry)->score;
        if (!score->key)
            continue;
        double before = entry_figure(find_same(old, entry), score->key, score->inner_key);
        double now = entry_figure(entry, score->key, score->inner_key);
        if (before == 0 || now == 0)
            continue;
        json_t *row =
            json_pack("{s:s, s:s, s:s, s:s, s:f, s:f, s:f}", "name", reply_string(entry, "name"),
                      "dtype", reply_string(entry, "dtype"), "variant",
                      reply_string(entry, "variant"), "unit", score->unit, "old", before, "new",
                      now, "ratio", score->is_time ? before / now : now / before);
        need_memory(json_array_append_new(rows, row) == 0);
    }
    return rows;
}

static void print_rows(const json_t *rows)
{
    static const char *const headings[] = {"case", "dtype", "variant", "old", "new", "", "ratio"};
    struct table table = table_with_headings("lllrrlr", headings);
    size_t index;
    const json_t *row;
    json_array_foreach (rows, index, row) {
        table_add(&table, "%s", reply_string(row, "name"));
        table_add(&table, "%s", reply_string(row, "dtype"));
        table_add(&table, "%s", reply_string(row, "variant"));
        table_add(&table, "%s", figure_text(reply_number(row, "old")).chars);
        table_add(&table, "%s", figure_text(reply_number(row, "new")).chars);
        table_add(&table, "%s", reply_string(row, "unit"));
        table_add(&table, "%.3f", reply_number(row, "ratio"));
    }
    table_finish(&table, stdout);
}

static size_t count_unmatched(const json_t *one, const json_t *other)
{
    size_t index, count = 0;
    const json_t *entry;
    json_array_foreach (json_object_get(one, "cases"), index, entry)
        count += !find_same(other, entry);
    return count;
}

void compare_print(const json_t *old, const json_t *report, const json_t *rows)
{
    printf("\n");
    terminal_line(stdout, "Against version %s on %s", reply_string(old, "version"),
                  remarks_device(old).chars);
    if (json_array_size(rows) > 0) {
        printf("\n");
        print_rows(rows);
        printf("\nA ratio above 1 is faster now.\n");
    }
    size_t gone = count_unmatched(old, report), added = count_unmatched(report, old);
    if (gone > 0 || added > 0)
        printf("Not compared: %zu only in the old report, and %zu only in the new.\n", gone, added);
}

const json_t *compare_worst(const json_t *rows)
{
    size_t index;
    const json_t *row, *worst = NULL;
    json_array_foreach (rows, index, row) {
        if (!worst || reply_number(row, "ratio") < reply_number(worst, "ratio"))
            worst = row;
    }
    return worst;
}
