/* The numbers and switches that settings hold, read from text. */
#include "base/config/config_value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "proto/text/text.h"

static const char digits[] = "0123456789";

enum status config_count_parse(const char *text, uint64_t most, uint64_t *out, struct error *err)
{
    uint64_t value = text[strspn(text, digits)] ? 0 : strtoull(text, NULL, 10);
    if (value < 1 || value > most)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "\"%s\" is not a whole number from 1 to %" PRIu64, text, most);
    *out = value;
    return STATUS_OK;
}

/* Returns 0 if the text is not a unit. */
static uint64_t unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    if (!*unit || !strcasecmp(unit, "B"))
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    const char *rest = unit + 1;
    if (!prefix || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "i") != 0 &&
                    strcasecmp(rest, "iB") != 0))
        return 0;
    return UINT64_C(1) << (10 * (prefix - prefixes + 1));
}

enum status config_size_parse(const char *text, uint64_t most, uint64_t *out, struct error *err)
{
    const char *whole_end = text + strspn(text, digits);
    const char *end = *whole_end == '.' ? whole_end + 1 + strspn(whole_end + 1, digits) : whole_end;
    uint64_t unit = unit_bytes(end + strspn(end, " "));
    if (whole_end == text || !unit || (unit == 1 && end != whole_end))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "\"%s\" is not a size; write it like 4096, 512MiB or 1.5GiB", text);

    double bytes = strtod(text, NULL) * (double)unit;
    if (bytes < 1 || bytes > (double)most)
        return error_set(err, STATUS_INVALID_ARGUMENT, "\"%s\" is not a size from 1 byte to %s",
                         text, size_text(most).chars);
    *out = (uint64_t)bytes;
    return STATUS_OK;
}

enum status config_mode_parse(const char *text, unsigned *out, struct error *err)
{
    char *end = NULL;
    unsigned long mode = strtoul(text, &end, 8);
    if (*end || mode > ACCESSPERMS)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "\"%s\" is not a mode; write it in octal, like 600 or 660", text);
    *out = (unsigned)mode;
    return STATUS_OK;
}

enum status config_switch_parse(const char *text, bool *out, struct error *err)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!strcasecmp(text, words[i])) {
            *out = i % 2;
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_INVALID_ARGUMENT, "\"%s\" is neither true nor false", text);
}
