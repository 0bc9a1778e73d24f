#include "daemon/primenet/query.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

char *query_value(const json_t *value)
{
    if (json_is_string(value))
        return memory_printf("%s", json_string_value(value));
    return memory_printf("%lld", json_integer_value(value));
}

char *query_encode(json_t *fields)
{
    char *encoded = memory_printf("%s", "");
    const char *name;
    json_t *value;
    json_object_foreach (fields, name, value) {
        char *text = query_value(value);
        char *escaped = curl_easy_escape(NULL, text, 0);
        char *longer = memory_printf("%s%s%s=%s", encoded, *encoded ? "&" : "", name, escaped);
        curl_free(escaped);
        free(text);
        free(encoded);
        encoded = longer;
    }
    return encoded;
}

char *query_url(const char *url, const char *path, json_t *query)
{
    const char *slash = "", *separator = "";
    if (path && url[strlen(url) - 1] != '/')
        slash = "/";
    if (json_object_size(query))
        separator = strchr(url, '?') ? "&" : "?";
    char *encoded = query_encode(query);
    char *built = memory_printf("%s%s%s%s%s", url, slash, path ? path : "", separator, encoded);
    free(encoded);
    return built;
}
