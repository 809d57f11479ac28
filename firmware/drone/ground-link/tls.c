#include "drone/ground-link/tls.h"

#include <mbedtls/error.h>
#include <mbedtls/net_sockets.h>
#include <mbedtls/ssl.h>
#include <string.h>

#include "bulkhead_io.h"
#include "drone/ground-link/socket.h"
#include "lib/mbedtls/port.h"

/* Linux shares the caches, and this Mbed TLS looks AES up in tables. */
static const int suites[] = {MBEDTLS_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
                             MBEDTLS_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, 0};
static const mbedtls_ecp_group_id curves[] = {MBEDTLS_ECP_DP_SECP256R1, MBEDTLS_ECP_DP_SECP384R1,
                                              MBEDTLS_ECP_DP_NONE};
static const uint64_t SILENCE_NS = STATION_SILENCE_MS * BH_MS;

static mbedtls_ssl_context session;
static uint64_t read_by_ns;
static int64_t socket_error;

static int send_bytes(void *unused, const unsigned char *data, size_t bytes)
{
    (void)unused;
    int64_t result = socket_write(data, bytes, bh_now_ns() + SILENCE_NS);
    if (result > 0)
        return (int)result;
    socket_error = result;
    return MBEDTLS_ERR_NET_SEND_FAILED;
}

static int receive_bytes(void *unused, unsigned char *data, size_t capacity)
{
    (void)unused;
    int64_t result = socket_read(data, capacity, read_by_ns);
    if (result >= 0)
        return (int)result;
    if (result == -ETIMEDOUT)
        return MBEDTLS_ERR_SSL_WANT_READ;
    socket_error = result;
    return MBEDTLS_ERR_NET_RECV_FAILED;
}

static void report(const char *when, int error)
{
    char text[100];
    uint32_t flags = mbedtls_ssl_get_verify_result(&session);
    /* The second is for a sound certificate that was issued for another use. */
    if (error == MBEDTLS_ERR_X509_CERT_VERIFY_FAILED ||
        (error == MBEDTLS_ERR_SSL_BAD_HS_CERTIFICATE && flags)) {
        bh_note(STATION_NOTE_FALSE_CERTIFICATE, flags);
        mbedtls_x509_crt_verify_info(text, sizeof text, "", flags);
        bh_log("refused the station: %.*s", (int)strcspn(text, "\n"), text);
    } else if (error == MBEDTLS_ERR_SSL_INVALID_MAC || error == MBEDTLS_ERR_SSL_INVALID_RECORD) {
        bh_note(STATION_NOTE_FALSE_RECORD, error);
        bh_log("%s: a record was not authentic", when);
    } else if (error == MBEDTLS_ERR_SSL_WANT_READ) {
        bh_log("%s: the station did not answer in time", when);
    } else if (socket_error == BH_IO_LOST || socket_error == -ECANCELED) {
        bh_log("%s: Linux's proxy is gone", when);
    } else if (socket_error == -ECONNRESET || socket_error == -EPIPE) {
        bh_log("%s: the connection was reset", when);
    } else if (socket_error) {
        bh_log("%s: the socket failed with errno %d", when, (int)-socket_error);
    } else {
        mbedtls_strerror(error ? error : MBEDTLS_ERR_SSL_CONN_EOF, text, sizeof text);
        bh_log("%s: %s", when, text);
    }
}

static int parse_certificates(mbedtls_x509_crt *chain, const char *text)
{
    /* Above zero, it counts those that it could not read. */
    int result = mbedtls_x509_crt_parse(chain, (const unsigned char *)text, strlen(text) + 1);
    return result > 0 ? MBEDTLS_ERR_X509_INVALID_FORMAT : result;
}

bool tls_prepare(const struct link_settings *settings)
{
    static mbedtls_ssl_config config;
    static mbedtls_x509_crt authorities, certificates;
    static mbedtls_pk_context key;
    port_set_date(settings->built_unix_s);

    int error = mbedtls_ssl_config_defaults(
        &config, MBEDTLS_SSL_IS_CLIENT, MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT);
    mbedtls_ssl_conf_min_version(&config, MBEDTLS_SSL_MAJOR_VERSION_3, MBEDTLS_SSL_MINOR_VERSION_3);
    mbedtls_ssl_conf_ciphersuites(&config, suites);
    mbedtls_ssl_conf_curves(&config, curves);
    mbedtls_ssl_conf_session_tickets(&config, MBEDTLS_SSL_SESSION_TICKETS_DISABLED);
    mbedtls_ssl_conf_rng(&config, port_random, NULL);
    mbedtls_ssl_conf_ca_chain(&config, &authorities, NULL);
    mbedtls_ssl_conf_authmode(&config, MBEDTLS_SSL_VERIFY_REQUIRED);

    error = error ? error : parse_certificates(&authorities, settings->authorities);
    error = error ? error : parse_certificates(&certificates, settings->certificates);
    error = error ? error : mbedtls_pk_parse_key(&key, settings->key, settings->key_bytes, NULL, 0);
    error = error ? error : mbedtls_ssl_conf_own_cert(&config, &certificates, &key);
    error = error ? error : mbedtls_ssl_setup(&session, &config);
    error = error ? error : mbedtls_ssl_set_hostname(&session, settings->station_name);
    mbedtls_ssl_set_bio(&session, NULL, send_bytes, receive_bytes, NULL);
    if (error)
        report("cannot use the keys", error);
    return !error;
}

bool tls_shake_hands(void (*meanwhile)(void))
{
    uint64_t began_ns = bh_now_ns(), until_ns = began_ns + STATION_HANDSHAKE_MS * BH_MS;
    int error = 0;
    while (!error && session.state != MBEDTLS_SSL_HANDSHAKE_OVER) {
        meanwhile();
        read_by_ns = bh_now_ns() + SILENCE_NS;
        error = bh_now_ns() < until_ns ? mbedtls_ssl_handshake_step(&session)
                                       : MBEDTLS_ERR_SSL_WANT_READ;
    }
    read_by_ns = 0;
    if (error) {
        report("the handshake failed", error);
        return false;
    }
    bh_note(STATION_NOTE_CONNECTED, (int64_t)(bh_now_ns() - began_ns));
    bh_log("connected to the station: %s", mbedtls_ssl_get_ciphersuite(&session));
    return true;
}

int tls_read(void *data, size_t capacity)
{
    int result = mbedtls_ssl_read(&session, data, capacity);
    if (result > 0 || result == MBEDTLS_ERR_SSL_WANT_READ)
        return result > 0 ? result : 0;
    report("lost the station", result);
    return -1;
}

bool tls_write(const void *data, size_t bytes)
{
    int result = mbedtls_ssl_write(&session, data, bytes);
    if (result != (int)bytes)
        report("lost the station", result);
    return result == (int)bytes;
}
