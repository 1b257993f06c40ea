/* Guesses the dialect of a CSV text: its delimiter, header and width. */
#include "api/formats/csv/dialect.h"

#include "api/formats/csv/number.h"

enum {
    MAX_ROWS_SEARCHED = 100,
    MAX_LEVELS = 6,
    WORD_LETTERS = 3, /* Fewer, after a number, are more likely a unit. */
    FIRST_YEAR = 1900,
    LAST_YEAR = 2100,
    MAX_THOUSANDS_GROUPS = 3,
};

char csv_declared_delimiter(struct csv_span line)
{
    csv_span_take(&line, "\"");
    if (!csv_span_take(&line, "sep=") || line.start == line.end)
        return 0;
    return *line.start;
}

static bool splits(struct csv_span row, char delimiter)
{
    struct csv_cell cell = csv_cells(row, delimiter);
    if (!csv_next_cell(&cell) || cell.last)
        return false;
    if (delimiter != '\t')
        return true;
    /* A tab is only padding after another delimiter, or before a row that has one. */
    if (cell.text.start == cell.text.end)
        return !csv_span_has(row, ',') && !csv_span_has(row, ';');
    return !strchr(",;", cell.text.end[-1]);
}

/* Commas come last, since beside any other delimiter they are decimal marks. */
static char guess_delimiter(struct csv_span row, char decimal)
{
    for (const char *candidate = "\t;|"; *candidate; candidate++)
        if (splits(row, *candidate))
            return *candidate;
    bool commas_are_decimal = decimal == ',' && !csv_span_has(row, '"');
    return splits(row, ',') && !commas_are_decimal ? ',' : ' ';
}

bool csv_is_number(struct csv_span text)
{
    struct csv_number number;
    return csv_number_parse(text, '.', &number) || csv_number_parse(text, ',', &number);
}

struct tally {
    uint64_t numbers, others; /* A missing value is neither. */
};

static struct tally tally_cells(struct csv_span row, char delimiter)
{
    struct tally tally = {0};
    for (struct csv_cell cell = csv_cells(row, delimiter); csv_next_cell(&cell);) {
        if (csv_is_number(cell.text))
            tally.numbers++;
        else if (!csv_is_missing(cell.text))
            tally.others++;
    }
    return tally;
}

/* For a table with a column of text: the delimiter that sets a number apart in the most rows. */
static char vote_for_delimiter(struct csv_line line, char decimal)
{
    static const char candidates[] = "\t;|, ";
    size_t votes[sizeof candidates - 1] = {0}, best = 0;
    for (size_t rows = 0; rows < MAX_ROWS_SEARCHED && csv_next_line(&line);) {
        rows += line.kind == CSV_ROW;
        for (size_t i = 0; i < COUNT_OF(votes) && line.kind == CSV_ROW; i++) {
            char candidate = candidates[i];
            if (candidate == ',' && decimal == ',' && !csv_span_has(line.text, '"'))
                continue;
            /* A row such as "Ann;;" has a vote too, and a cell of text may hold " # ". */
            struct csv_span row = candidate == ' ' ? line.text : line.whole;
            struct tally tally = tally_cells(row, candidate);
            uint64_t cells = csv_row_extent(row, candidate).cells;
            votes[i] += cells > 1 && cells > tally.others;
        }
    }
    for (size_t i = 1; i < COUNT_OF(votes); i++)
        best = votes[i] > votes[best] ? i : best;
    return (char)(votes[best] ? candidates[best] : 0);
}

struct csv_table_guess csv_guess_table(struct csv_line start, char delimiter, char decimal)
{
    struct csv_table_guess guess = {.delimiter = (char)(delimiter ? delimiter : ',')};
    struct csv_line line = start;
    for (size_t rows = 0; rows < MAX_ROWS_SEARCHED && !guess.first_line && csv_next_line(&line);) {
        if (line.kind != CSV_ROW)
            continue;
        rows++;
        if (!delimiter)
            guess.delimiter = guess_delimiter(line.text, decimal);
        struct tally tally = tally_cells(line.text, guess.delimiter);
        if (tally.numbers > 0 && tally.others == 0)
            guess.first_line = line.number;
    }
    char voted = (char)(delimiter || guess.first_line ? 0 : vote_for_delimiter(start, decimal));
    if (voted)
        guess.delimiter = voted;
    return guess;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Beyond ASCII this goes by UTF-8's first bytes, of which C2, E2 and EF start signs and symbols. */
static bool is_letter(char c)
{
    unsigned char byte = (unsigned char)c;
    if (byte >= 0xC0)
        return byte != 0xC2 && byte != 0xE2 && byte != 0xEF;
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool starts_full_width_digit(const char *at, const char *end)
{
    return end - at >= 3 && !memcmp(at, "\xEF\xBC", 2) && (unsigned char)at[2] >= 0x90 &&
           (unsigned char)at[2] <= 0x99;
}

/* Numbers look like values, and so do "(2.5)", "$3", "12 kg" and "#N/A", but not "x1" or "2024
 * sales". */
static bool is_like_a_value(struct csv_span text)
{
    if (csv_is_number(text) || (*text.start == '#' && csv_span_size(text) > 1))
        return true;
    bool has_digit = false;
    size_t letters = 0;
    for (const char *at = text.start; at < text.end && letters < WORD_LETTERS; at++) {
        has_digit |= is_digit(*at) || starts_full_width_digit(at, text.end);
        letters = is_letter(*at) ? letters + 1 : 0;
    }
    return has_digit && !is_letter(*text.start) && letters < WORD_LETTERS;
}

uint64_t csv_count_names(struct csv_span row, char delimiter)
{
    static const char *const placeholders[] = {"-", "?"};
    uint64_t count = 0;
    bool all_missing = true;
    for (struct csv_cell cell = csv_cells(row, delimiter); csv_next_cell(&cell);) {
        if (cell.text.start == cell.text.end)
            continue;
        if (is_like_a_value(cell.text))
            return 0;
        all_missing &= csv_is_missing(cell.text) ||
                       csv_span_is_among(cell.text, placeholders, COUNT_OF(placeholders));
        count = cell.column;
    }
    return all_missing ? 0 : count;
}

/* Takes only the plainest spelling, which is how names and row numbers are written. */
static bool read_count(struct csv_span text, uint64_t *out)
{
    enum { MAX_DIGITS = 9 };
    size_t size = csv_span_size(text);
    if (size == 0 || size > MAX_DIGITS || (size > 1 && *text.start == '0'))
        return false;
    for (*out = 0; text.start < text.end && is_digit(*text.start); text.start++)
        *out = *out * 10 + (uint64_t)(*text.start - '0');
    return text.start == text.end;
}

static bool counts_up(struct csv_span row, char delimiter)
{
    uint64_t first = 0, count = 0, value = 0;
    for (struct csv_cell cell = csv_cells(row, delimiter); csv_next_cell(&cell);) {
        if (cell.text.start == cell.text.end)
            continue;
        if (!read_count(cell.text, &value))
            return false;
        first = count ? first : value;
        if (value != first + count++)
            return false;
    }
    return count > 0 && (first == 0 || (count > 1 && first >= FIRST_YEAR && first <= LAST_YEAR));
}

bool csv_next_row(struct csv_line *line)
{
    while (csv_next_line(line))
        if (line->kind == CSV_ROW)
            return true;
    return false;
}

struct csv_span csv_first_cell(struct csv_span row, char delimiter)
{
    struct csv_cell cell = csv_cells(row, delimiter);
    csv_next_cell(&cell);
    return cell.text;
}

bool csv_rows_are_numbered(struct csv_line row, char delimiter)
{
    uint64_t first = 0, second = 0;
    return read_count(csv_first_cell(row.text, delimiter), &first) && first <= 1 &&
           csv_next_row(&row) && read_count(csv_first_cell(row.text, delimiter), &second) &&
           second == first + 1;
}

enum csv_numeric_header csv_judge_numeric_header(struct csv_line row, char delimiter)
{
    struct csv_extent extent = csv_row_extent(row.text, delimiter);
    struct csv_line next = row;
    if (extent.leading_empty + extent.filled != extent.last_filled || !csv_next_row(&next))
        return CSV_IS_DATA;
    bool counts = counts_up(row.text, delimiter);
    struct csv_span label = csv_first_cell(next.text, delimiter);
    if (extent.leading_empty == 0 || csv_is_missing(label))
        return counts ? CSV_MAY_BE_HEADER : CSV_IS_DATA;

    uint64_t number = 0;
    bool starts_at_zero = read_count(label, &number) && number == 0;
    if (counts && (starts_at_zero || !csv_is_number(label)))
        return CSV_IS_HEADER;
    bool numbered = starts_at_zero && csv_rows_are_numbered(next, delimiter);
    return counts || numbered ? CSV_MAY_BE_HEADER : CSV_IS_DATA;
}

uint64_t csv_guess_width(struct csv_line start, char delimiter)
{
    uint64_t width = 0;
    for (size_t rows = 0; rows < MAX_ROWS_SEARCHED && csv_next_row(&start); rows++) {
        uint64_t cells = csv_row_extent(start.text, delimiter).cells;
        if (cells > width)
            width = cells;
    }
    return width;
}

/* The top level has a name once for each column under it. */
static bool repeats_a_name(struct csv_span row, char delimiter)
{
    struct csv_span last = {row.start, row.start};
    for (struct csv_cell cell = csv_cells(row, delimiter); csv_next_cell(&cell); last = cell.text) {
        size_t size = csv_span_size(cell.text);
        if (size > 0 && size == csv_span_size(last) && !memcmp(last.start, cell.text.start, size))
            return true;
    }
    return false;
}

struct csv_levels csv_guess_levels(struct csv_line start, char delimiter)
{
    struct csv_line line = start;
    if (!csv_next_row(&line))
        return (struct csv_levels){0};
    /* Above the index, a level's line is empty but for the level's own name. */
    struct csv_extent top = csv_row_extent(line.text, delimiter);
    uint64_t index_columns = top.cells - top.filled + (top.leading_empty == 0);
    bool all_names = csv_count_names(line.text, delimiter) > 0;
    bool repeats = repeats_a_name(line.text, delimiter);
    if (top.last_filled != top.cells || index_columns >= top.cells ||
        (top.leading_empty == 0 && !(all_names && repeats)))
        return (struct csv_levels){0};

    for (size_t levels = 1; levels <= MAX_LEVELS && csv_next_line(&line); levels++) {
        struct csv_extent extent = csv_row_extent(line.text, delimiter);
        bool is_names = csv_count_names(line.text, delimiter) > 0;
        if (line.kind != CSV_ROW || extent.cells != top.cells)
            break;
        if (extent.last_filled > index_columns)
            all_names &= is_names;
        else if (levels > 1 && is_names && (all_names || repeats))
            return (struct csv_levels){line.number, index_columns, top.cells};
        else
            break;
    }
    return (struct csv_levels){0};
}

static size_t skip_digits(struct csv_span *text)
{
    const char *start = text->start;
    while (text->start < text->end && is_digit(*text->start))
        text->start++;
    return (size_t)(text->start - start);
}

static bool is_grouped_in_thousands(struct csv_span row)
{
    size_t groups = 0;
    if (skip_digits(&row) > 3)
        return false;
    for (; csv_span_take(&row, ","); groups++)
        if (skip_digits(&row) != 3)
            return false;
    if (csv_span_take(&row, "."))
        skip_digits(&row);
    return row.start == row.end && groups <= MAX_THOUSANDS_GROUPS;
}

void csv_commas_note(struct csv_commas *commas, struct csv_span row)
{
    if (commas->not_thousands && commas->not_fractions)
        return;
    struct csv_cell whole = csv_cells(row, '\n');
    csv_next_cell(&whole);
    row = whole.text;

    struct csv_number number;
    commas->not_fractions |= !csv_number_parse(row, 0, &number);
    const char *comma = memchr(row.start, ',', csv_span_size(row));
    commas->leading_zero |= comma && row.end - comma > 2 && comma[1] == '0';
    csv_span_take(&row, "-");
    commas->not_thousands |= !is_grouped_in_thousands(row);
}
