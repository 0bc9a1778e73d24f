/* owlctl status: whether all is well comes first, then a row for each GPU, then what to do. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "ctl/commands.h"
#include "ctl/nodes.h"
#include "ctl/print.h"
#include "protocol/headline.h"

enum { WATCH_SECONDS = 2, COLUMN_GAP = 2, LABEL_WIDTH = 10 };
enum column { GPU, DEVICE, STATE, WORK, DONE, SPEED, ETA, ERRORS, COLUMN_COUNT };

struct row {
    struct text cells[COLUMN_COUNT];
};

static void print_headline(const json_t *status)
{
    char *headline = headline_of(status);
    printf("%s: %s (up %s)\n", field_text(status, "host"), headline,
           text_duration(field_real(status, "uptime_seconds")).chars);
    free(headline);
}

static bool has_failed(const json_t *gpu)
{
    return field_is(gpu, "state", "failed");
}

/* Room is short, and the model is what tells cards apart. */
static const char *without_brand(const char *name)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ",  "Tesla ",
                                         "AMD ",    "Instinct ", "Intel(R) "};
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        if (strncmp(name, brands[i], strlen(brands[i])) == 0)
            name += strlen(brands[i]);
    return name;
}

/* The oldest job stands for all that share the card. */
static struct text work_of(const json_t *gpu)
{
    const json_t *job = json_object_get(gpu, "job");
    const long long others = field_integer(gpu, "jobs_at_once") - 1;
    if (!json_is_object(job))
        return text_printf("-");
    if (others > 0)
        return text_printf("%s +%lld", field_text(job, "work"), others);
    return text_printf("%s", field_text(job, "work"));
}

static struct row row_of(const json_t *gpu)
{
    const json_t *job = json_object_get(gpu, "job");
    bool in_stage2 = strcmp(field_text(job, "stage"), "S2") == 0;
    return (struct row){{
        [GPU] = text_printf("%lld", field_integer(gpu, "number")),
        [DEVICE] = text_printf("%s", without_brand(field_text(gpu, "name"))),
        [STATE] = text_printf("%s", has_failed(gpu) ? "FAILED" : field_text(gpu, "state")),
        [WORK] = work_of(gpu),
        [DONE] = job_done(job),
        [SPEED] = text_speed(field_real(job, "ghz_days_per_day"),
                             in_stage2 ? 0 : field_real(job, "us_per_iteration"),
                             field_real(job, "stage2_us_per_prime"),
                             field_real(job, "seconds_per_curve")),
        [ETA] = job_eta(job),
        [ERRORS] = text_printf("%lld", field_integer(gpu, "errors")),
    }};
}

/* Each column is as wide as its cells, but the device's name gives way to fit the screen. */
static void measure(const struct row *rows, size_t count, int widths[COLUMN_COUNT])
{
    int total = (COLUMN_COUNT - 1) * COLUMN_GAP;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        widths[column] = 0;
        for (size_t i = 0; i < count; i++)
            widths[column] = MAX(widths[column], (int)strlen(rows[i].cells[column].chars));
        total += widths[column];
    }
    widths[DEVICE] = MAX(widths[DEVICE] - MAX(total - SCREEN_COLUMNS, 0), (int)strlen("DEVICE"));
}

/* Words go to the left of their columns, and figures to the right. */
static void print_row(const struct row *row, const int widths[COLUMN_COUNT])
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const int width = widths[column];
        if (column)
            printf("%*s", COLUMN_GAP, "");
        if (column < DONE)
            printf("%-*.*s", width, width, row->cells[column].chars);
        else
            printf("%*s", width, row->cells[column].chars);
    }
    putchar('\n');
}

static void print_table(const json_t *gpus)
{
    size_t count = json_array_size(gpus) + 1;
    struct row *rows = memory_new(count, sizeof *rows);
    rows[0] = (struct row){
        {{"GPU"}, {"DEVICE"}, {"STATE"}, {"WORK"}, {"DONE"}, {"SPEED"}, {"ETA"}, {"ERRORS"}}};
    for (size_t i = 1; i < count; i++)
        rows[i] = row_of(json_array_get(gpus, i - 1));

    int widths[COLUMN_COUNT];
    measure(rows, count, widths);
    for (size_t i = 0; i < count; i++)
        print_row(&rows[i], widths);
    free(rows);
}

/* Opens the paragraph with a blank line if it is the first. Takes over the text. */
static void remark(bool *has_remarks, char *text)
{
    if (!*has_remarks)
        putchar('\n');
    *has_remarks = true;
    print_wrapped("", 2, text);
    free(text);
}

static void remark_on_failure(bool *has_remarks, const json_t *gpu)
{
    long long number = field_integer(gpu, "number");
    const char *pci = field_text(gpu, "pci");
    remark(has_remarks, memory_printf("GPU %lld%s failed %s ago: %s", number,
                                      *pci ? text_printf(" (PCI %s)", pci).chars : "",
                                      text_duration(field_real(gpu, "state_seconds")).chars,
                                      field_text(gpu, "reason")));
    if (field_real(gpu, "retry_seconds") > 0)
        printf("  It is tried again in %s.\n",
               text_duration(field_real(gpu, "retry_seconds")).chars);
    printf("  Check its clocks and cooling, then run: owlctl resume %lld\n", number);
}

/* One that has no age lasts as long as its cause, whoever acknowledges it. */
static void print_notices(bool *has_remarks, const json_t *notices)
{
    bool any_can_be_cleared = false;
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *notice = json_array_get(notices, i);
        const json_t *age = json_object_get(notice, "age_seconds");
        struct text when = {""};
        if (json_is_number(age))
            when = text_printf("%s ago: ", text_duration(json_number_value(age)).chars);
        any_can_be_cleared |= json_is_number(age);
        remark(has_remarks, memory_printf("%s%s", when.chars, field_text(notice, "text")));
    }
    if (any_can_be_cleared)
        puts("  To clear these notices: owlctl ack");
}

static void print_remarks(const json_t *status)
{
    bool has_remarks = false;
    size_t i;
    json_t *item;
    const char *last_reason = "";
    json_array_foreach (json_object_get(status, "gpus"), i, item) {
        const char *reason = field_text(item, "reason");
        if (has_failed(item)) {
            remark_on_failure(&has_remarks, item);
        } else if (*reason && strcmp(reason, last_reason) != 0) {
            remark(&has_remarks, memory_printf("GPU %lld is %s: %s", field_integer(item, "number"),
                                               field_text(item, "state"), reason));
            last_reason = reason;
        }
    }
    print_notices(&has_remarks, json_object_get(status, "notices"));
}

static void print_primenet(const json_t *status)
{
    const json_t *primenet = json_object_get(status, "primenet");
    const json_t *outbox = json_object_get(status, "outbox");
    const long long unsent = field_integer(outbox, "jobs") + field_integer(outbox, "withheld");
    if (json_is_object(primenet))
        print_wrapped("PrimeNet  ", LABEL_WIDTH, field_text(primenet, "summary"));
    else if (field_flag(status, "has_work_folder"))
        printf("Results   go to the work folder, with %s waiting to be written\n",
               text_count(field_integer(outbox, "jobs"), "job").chars);
    else if (!json_array_size(json_object_get(status, "gpus")))
        puts("PrimeNet  nobody is contacted until there is a GPU");
    else if (unsent)
        printf("PrimeNet  no user is set; see `owlctl results` for %s\n",
               text_count(unsent, "finished job").chars);
    else
        puts("PrimeNet  no user is set, so owld contacts nobody");
}

static void print_queue(const json_t *queue)
{
    long long jobs = field_integer(queue, "jobs");
    printf("Queue     %s", jobs ? text_count(jobs, "job").chars : "empty");
    if (field_real(queue, "seconds") > 0)
        printf(", about %s", text_duration(field_real(queue, "seconds")).chars);
    if (field_integer(queue, "parked"))
        printf(", %lld parked", field_integer(queue, "parked"));
    if (field_integer(queue, "held"))
        printf(", %lld held", field_integer(queue, "held"));
    putchar('\n');
}

static void print_disk(const json_t *disk)
{
    printf("Disk      %s free", text_size(field_real(disk, "free")).chars);
    if (field_real(disk, "reserved") > 0)
        printf(", %s reserved for proofs and checkpoints",
               text_size(field_real(disk, "reserved")).chars);
    putchar('\n');
    if (*field_text(disk, "error"))
        print_wrapped("          FAILING: ", LABEL_WIDTH, field_text(disk, "error"));
}

/* The table has no room for these. */
static void print_sensors(const json_t *gpus)
{
    static const struct {
        const char *key, *unit;
        double scale;
        int decimals;
    } figures[] = {{"celsius", "C", 1, 0},
                   {"watts", "W", 1, 0},
                   {"megahertz", "MHz", 1, 0},
                   {"joules", "kWh", 1 / 3.6e6, 2}};
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const struct text label = text_printf("GPU %lld", field_integer(gpu, "number"));
        bool has_line = false;
        for (size_t j = 0; j < COUNT_OF(figures); j++) {
            const json_t *value = json_object_get(gpu, figures[j].key);
            if (!json_is_number(value))
                continue;
            if (has_line)
                fputs(", ", stdout);
            else
                printf("%-*s", LABEL_WIDTH, label.chars);
            has_line = true;
            printf("%.*f %s", figures[j].decimals, json_number_value(value) * figures[j].scale,
                   figures[j].unit);
        }
        if (has_line)
            putchar('\n');
    }
}

static void print_status(const json_t *status)
{
    print_headline(status);
    putchar('\n');
    print_table(json_object_get(status, "gpus"));
    print_remarks(status);
    putchar('\n');
    print_sensors(json_object_get(status, "gpus"));
    print_primenet(status);
    print_queue(json_object_get(status, "queue"));
    print_disk(json_object_get(status, "disk"));
    const long long dropped = field_integer(status, "log_lines_dropped");
    if (dropped)
        printf("Log       %s dropped\n", text_count(dropped, "line").chars);
}

static int show(struct invocation *call, struct error *err)
{
    const char *nodes = ctl_argument(call, "nodes");
    if (nodes)
        return show_nodes(nodes, call->json, err);
    return ctl_ask(call, ctl_request(call), print_status, err);
}

/* It outlasts a restart of the daemon, and ends only when interrupted. */
static int watch(struct invocation *call, struct error *err)
{
    bool redraws = isatty(STDOUT_FILENO) && !call->json;
    for (;;) {
        if (redraws)
            fputs("\033[H\033[J", stdout);
        if (show(call, err) < 0) {
            if (err->kind == ERROR_INPUT)
                return -1;
            if (call->json)
                control_print(control_failure(err));
            else
                puts(err->text);
        }
        client_close(&call->client);
        if (!redraws && !call->json)
            putchar('\n');
        if (fflush(stdout) != 0)
            return EXIT_FAILED;
        clock_sleep(WATCH_SECONDS);
    }
}

int ctl_status(struct invocation *call, struct error *err)
{
    if (ctl_flag(call, "watch"))
        return watch(call, err);
    return show(call, err);
}
