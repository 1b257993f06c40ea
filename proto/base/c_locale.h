/* Switches the calling thread to the "C" locale for a while. The client library lives in other
 * people's programs, where printf and strtod may otherwise take a comma for the decimal point. */
#pragma once

#include <locale.h>

/* Returns what c_locale_leave needs. The C library allocates nothing for this locale. */
static inline locale_t c_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static inline void c_locale_leave(locale_t previous)
{
    locale_t ours = uselocale(previous);
    if (ours != previous)
        freelocale(ours);
}
