/* Identifies on whose behalf work is done. It is plain data, so it can outlive a token. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/containers/table.h"

/* A shared resource is divided equally at each of these levels in turn. */
enum { LEVEL_ACCOUNT, LEVEL_NAMESPACE, LEVEL_TOKEN, PRINCIPAL_LEVELS };

/* A zeroed principal is the daemon itself. */
struct principal {
    uint64_t ids[PRINCIPAL_LEVELS]; /* The token's is 0 if the daemon has no token file. */
    unsigned token_line;            /* The token's line in the token file, for the log; or 0. */
};

/* `account` is any address that identifies the account. */
static inline struct principal principal_of(const void *account, const char *namespace)
{
    return (struct principal){
        .ids = {[LEVEL_ACCOUNT] = (uintptr_t)account,
                [LEVEL_NAMESPACE] = table_hash(namespace, strlen(namespace)).hash}};
}
