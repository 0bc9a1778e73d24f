#include "daemon/config/url.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

/* NULL if it is no URL. */
static CURLU *parse(const char *text)
{
    CURLU *url = curl_url();
    if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
        return url;
    curl_url_cleanup(url);
    return NULL;
}

/* Empty if it is absent, as is a port that its scheme implies. */
static char *get_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT);
    char *copy = memory_printf("%s", text ? text : "");
    curl_free(text);
    return copy;
}

static bool part_is(CURLU *url, CURLUPart part, const char *wanted)
{
    char *text = get_part(url, part);
    bool is_same = strcasecmp(text, wanted) == 0;
    free(text);
    return is_same;
}

static bool is_private(CURLU *url)
{
    static const char *const this_machine[] = {"127.0.0.1", "[::1]", "localhost"};
    if (part_is(url, CURLUPART_SCHEME, "https"))
        return true;
    for (size_t i = 0; i < COUNT_OF(this_machine); i++)
        if (part_is(url, CURLUPART_HOST, this_machine[i]))
            return part_is(url, CURLUPART_SCHEME, "http");
    return false;
}

int url_check(const char *url, struct error *err)
{
    CURLU *parsed = parse(url);
    bool is_allowed = parsed && is_private(parsed);
    curl_url_cleanup(parsed);
    if (!is_allowed)
        return error_set(err, ERROR_INPUT, "expected an https:// URL, or http:// on 127.0.0.1");
    return 0;
}

static bool is_in_domain_of(const char *host, const char *trusted_host)
{
    const char *domain = trusted_host;
    if (strncasecmp(domain, "www.", 4) == 0 && strchr(domain + 4, '.'))
        domain += 4;
    if (strcasecmp(host, domain) == 0)
        return true;
    bool is_address = text_is_made_of(domain, "0123456789.");
    if (is_address || strlen(host) <= strlen(domain))
        return false;
    const char *dot = host + strlen(host) - strlen(domain) - 1;
    return *dot == '.' && strcasecmp(dot + 1, domain) == 0;
}

static bool is_same_site(CURLU *url, CURLU *trusted)
{
    char *host = get_part(url, CURLUPART_HOST);
    char *trusted_host = get_part(trusted, CURLUPART_HOST);
    char *trusted_port = get_part(trusted, CURLUPART_PORT);
    bool is_same =
        is_in_domain_of(host, trusted_host) && part_is(url, CURLUPART_PORT, trusted_port);
    free(host);
    free(trusted_host);
    free(trusted_port);
    return is_same;
}

char *url_confine(const char *url, const char *trusted)
{
    static const CURLUPart taken[] = {CURLUPART_HOST, CURLUPART_PATH, CURLUPART_QUERY};
    CURLU *given = parse(url), *safe = parse(trusted);
    char *confined = NULL;
    if (given && safe && is_same_site(given, safe)) {
        for (size_t i = 0; i < COUNT_OF(taken); i++) {
            char *text = get_part(given, taken[i]);
            curl_url_set(safe, taken[i], *text ? text : NULL, 0);
            free(text);
        }
        if (is_private(safe))
            confined = get_part(safe, CURLUPART_URL);
    }
    curl_url_cleanup(given);
    curl_url_cleanup(safe);
    return confined;
}
