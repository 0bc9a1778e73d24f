#include "ctl/nodes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/options.h"
#include "ctl/print.h"
#include "protocol/control.h"
#include "protocol/nodes.h"

static void print_node(const json_t *node, int address_width)
{
    const json_t *status = json_object_get(node, "status");
    char *label = memory_printf("%-*s  ", address_width, field_text(node, "address"));
    char *text = NULL;
    if (status)
        text = memory_printf("%s: %s", field_text(status, "host"), field_text(status, "headline"));
    else
        text = memory_printf("DOWN: %s", field_text(node, "error"));
    print_wrapped(label, (int)strlen(label), text);
    free(text);
    free(label);
}

static void print_nodes(const json_t *report)
{
    const json_t *nodes = json_object_get(report, "nodes");
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        width = MAX(width, strlen(field_text(json_array_get(nodes, i), "address")));
    printf("%s\n\n", field_text(report, "headline"));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        print_node(json_array_get(nodes, i), (int)width);
}

int show_nodes(const char *list, bool as_json, struct error *err)
{
    json_t *nodes = nodes_parse(list, err);
    if (!nodes)
        return -1;
    if (!json_array_size(nodes)) {
        json_decref(nodes);
        return error_set(err, ERROR_INPUT, "--nodes takes addresses such as node1,node2:9723");
    }
    json_t *report = nodes_ask(nodes);
    json_object_set_new(report, "ok", json_true());
    const bool any_is_down = field_integer(report, "down") > 0;
    if (as_json)
        control_print(json_incref(report));
    else
        print_nodes(report);
    json_decref(report);
    return any_is_down ? EXIT_FAILED : EXIT_DONE;
}
