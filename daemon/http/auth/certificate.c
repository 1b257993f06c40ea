/* Loads a certificate and key with GnuTLS, since libmicrohttpd refuses a bad pair without a
 * reason. */
#include "http/auth/certificate.h"

#include <stdlib.h>
#include <string.h>

#include "base/config/text_file.h"
#include "base/system/alloc.h"

enum { FILE_MAX_BYTES = 64 * 1024 };

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static enum status load(struct certificate *certificate, const char *chain_path,
                        const char *key_path, struct error *err)
{
    struct arena *arena = &certificate->arena;
    TRY(text_file_read(chain_path, "certificate", FILE_MAX_BYTES, arena, &certificate->chain, err));
    TRY(text_file_read(key_path, "key", FILE_MAX_BYTES, arena, &certificate->key, err));

    const gnutls_datum_t chain = datum_of(certificate->chain), key = datum_of(certificate->key);
    int result = gnutls_certificate_allocate_credentials(&certificate->credentials);
    if (result >= 0)
        result = gnutls_certificate_set_x509_key_mem(certificate->credentials, &chain, &key,
                                                     GNUTLS_X509_FMT_PEM);
    if (result < 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "cannot use the certificate %s with the key %s: %s Both must be PEM, and "
                         "the key must have no password.",
                         chain_path, key_path, gnutls_strerror(result));
    return STATUS_OK;
}

enum status certificate_read(const char *chain_path, const char *key_path, struct certificate **out,
                             struct error *err)
{
    struct certificate *certificate = certificate_ref(NEW(struct certificate));
    enum status status = load(certificate, chain_path, key_path, err);
    if (status == STATUS_OK)
        *out = certificate;
    else
        certificate_release(certificate);
    return status;
}

struct certificate *certificate_ref(struct certificate *certificate)
{
    certificate->refcount++;
    return certificate;
}

void certificate_release(struct certificate *certificate)
{
    if (!certificate || --certificate->refcount > 0)
        return;
    if (certificate->credentials)
        gnutls_certificate_free_credentials(certificate->credentials);
    if (certificate->key)
        explicit_bzero(certificate->key, strlen(certificate->key));
    arena_free(&certificate->arena);
    free(certificate);
}
