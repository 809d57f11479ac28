/* A station with the right name, on a certificate that it has signed itself. */
#include <mbedtls/net_sockets.h>
#include <mbedtls/ssl.h>

#include "bulkhead.h"
#include "lib/mbedtls/port.h"
#include "tamper.h"

static mbedtls_pk_context key;
static mbedtls_x509_crt certificate;

static bool forge_certificate(void)
{
    static const char name[] = "CN=ground-station";
    static unsigned char der[1024];
    mbedtls_x509write_cert draft;
    mbedtls_x509write_crt_init(&draft);
    mbedtls_x509write_crt_set_md_alg(&draft, MBEDTLS_MD_SHA256);
    mbedtls_x509write_crt_set_subject_key(&draft, &key);
    mbedtls_x509write_crt_set_issuer_key(&draft, &key);
    if (mbedtls_pk_setup(&key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY)) ||
        mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(key), port_random, NULL) ||
        mbedtls_mpi_lset(&draft.serial, 1) ||
        mbedtls_x509write_crt_set_subject_name(&draft, name) ||
        mbedtls_x509write_crt_set_issuer_name(&draft, name) ||
        mbedtls_x509write_crt_set_validity(&draft, "20000101000000", "99991231235959"))
        return false;
    int bytes = mbedtls_x509write_crt_der(&draft, der, sizeof der, port_random, NULL);
    return bytes > 0 &&
           !mbedtls_x509_crt_parse_der(&certificate, der + sizeof der - bytes, (size_t)bytes);
}

static const mbedtls_ssl_config *configuration(void)
{
    static mbedtls_ssl_config config;
    static bool is_made;
    mbedtls_ssl_conf_rng(&config, port_random, NULL);
    is_made = is_made || (forge_certificate() &&
                          !mbedtls_ssl_config_defaults(&config, MBEDTLS_SSL_IS_SERVER,
                                                       MBEDTLS_SSL_TRANSPORT_STREAM,
                                                       MBEDTLS_SSL_PRESET_DEFAULT) &&
                          !mbedtls_ssl_conf_own_cert(&config, &certificate, &key));
    return is_made ? &config : NULL;
}

/* A drone that believes it says which order and which objective are next. */
static void give_an_order(mbedtls_ssl_context *session)
{
    struct station_report report;
    if (mbedtls_ssl_read(session, (unsigned char *)&report, sizeof report) != sizeof report)
        return;
    struct station_order order = forged_order(report.orders_taken, report.objectives_served);
    mbedtls_ssl_write(session, (const unsigned char *)&order, sizeof order);
    mbedtls_ssl_read(session, (unsigned char *)&report, sizeof report);
}

bool impersonate(int drone)
{
    const mbedtls_ssl_config *config = configuration();
    mbedtls_net_context connection = {drone};
    mbedtls_ssl_context session;
    mbedtls_ssl_init(&session);
    mbedtls_ssl_set_bio(&session, &connection, mbedtls_net_send, mbedtls_net_recv, NULL);
    if (config && !mbedtls_ssl_setup(&session, config) && !mbedtls_ssl_handshake(&session))
        give_an_order(&session);
    bool was_offered = session.state > MBEDTLS_SSL_SERVER_CERTIFICATE;
    if (was_offered)
        bh_note(IMPERSONATE, 0);
    mbedtls_ssl_free(&session);
    return was_offered;
}
