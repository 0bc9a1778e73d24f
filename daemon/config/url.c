#include "daemon/config/url.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <strings.h>

#include "base/memory.h"

static bool part_is(CURLU *url, CURLUPart part, const char *wanted)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    bool same = text && wanted ? strcasecmp(text, wanted) == 0 : text == wanted;
    curl_free(text);
    return same;
}

static bool same_part(CURLU *a, CURLU *b, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(a, part, &text, 0);
    bool same = part_is(b, part, text);
    curl_free(text);
    return same;
}

static bool is_loopback(CURLU *url)
{
    return part_is(url, CURLUPART_HOST, "127.0.0.1") || part_is(url, CURLUPART_HOST, "[::1]") ||
           part_is(url, CURLUPART_HOST, "localhost");
}

int url_check(const char *url, struct error *err)
{
    CURLU *parsed = curl_url();
    bool allowed = curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                   (part_is(parsed, CURLUPART_SCHEME, "https") ||
                    (part_is(parsed, CURLUPART_SCHEME, "http") && is_loopback(parsed)));
    curl_url_cleanup(parsed);
    if (!allowed)
        return error_set(err, ERROR_INPUT, "expected an https:// URL, or http:// on 127.0.0.1");
    return 0;
}

static char *url_text(CURLU *url, unsigned flags)
{
    char *text = NULL;
    if (curl_url_get(url, CURLUPART_URL, &text, flags) != CURLUE_OK)
        return NULL;
    char *copy = memory_printf("%s", text);
    curl_free(text);
    return copy;
}

char *url_confine(const char *url, const char *trusted)
{
    CURLU *given = curl_url(), *known = curl_url();
    char *confined = NULL;
    if (curl_url_set(given, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_set(known, CURLUPART_URL, trusted, 0) == CURLUE_OK &&
        same_part(given, known, CURLUPART_HOST) && same_part(given, known, CURLUPART_PORT)) {
        /* Only the path and the query are taken on trust. */
        static const CURLUPart parts[] = {CURLUPART_PATH, CURLUPART_QUERY};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            char *text = NULL;
            curl_url_get(given, parts[i], &text, 0);
            curl_url_set(known, parts[i], text, 0);
            curl_free(text);
        }
        confined = url_text(known, 0);
    }
    curl_url_cleanup(given);
    curl_url_cleanup(known);
    return confined;
}
