#include "settings.h"

#include "abi.h"
#include "quantity.h"
#include "util.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "SYMMCOLL_"
#define ROW(name, member) PREFIX name, offsetof(struct sc_settings, member)

enum { PREFIX_LENGTH = sizeof PREFIX - 1, NAME_BYTES = 64 };

const char *const sc_algorithm_names[SC_ALGORITHMS] = {
    "auto", "oneshot", "twoshot", "staged", "multimem", "copy", "hierarchical", "mpi"};
static const char *const log_names[] = {"off", "warn", "info", "debug"};

/* The first word of each row is the one that is printed. */
static const char *const switch_words[][5] = {
    [SC_NO] = {"no", "0", "false", "off", "n"},
    [SC_YES] = {"yes", "1", "true", "on", "y"},
    [SC_DETECT] = {"auto", "auto", "auto", "auto", "auto"},
};

const struct sc_setting sc_setting_table[SC_SETTINGS] = {
    {ROW("ALGORITHM", algorithm), SC_CHOICE, SC_ANY_TIME, "auto", 0, SC_MPI, sc_algorithm_names,
     "Use this algorithm wherever it can serve the call. mpi gives a baseline."},
    {ROW("MIN_BYTES", min_bytes), SC_BYTES, SC_ANY_TIME, "0", 0, SC_UNLIMITED, NULL,
     "Smaller calls go to MPI. A call's size is that of its larger buffer."},
    {ROW("MAX_BYTES", max_bytes), SC_BYTES, SC_ANY_TIME, "unlimited", 0, SC_UNLIMITED, NULL,
     "Larger calls go to MPI."},
    {ROW("DETERMINISTIC", deterministic), SC_SWITCH, SC_ANY_TIME, "no", SC_NO, SC_YES, NULL,
     "Floating-point sums and products run in rank order on every path."},
    {ROW("CUDA_AWARE", cuda_aware), SC_SWITCH, SC_ANY_TIME, "auto", SC_NO, SC_DETECT, NULL,
     "Whether MPI takes device pointers. auto asks MPIX_Query_cuda_support."},
    {ROW("TIMEOUT", timeout_ms), SC_DURATION, SC_PER_RANK, "0", 0, INT64_C(1) << 40, NULL,
     "Abort the communicator after waiting this long for a rank. 0 waits for ever."},
    {ROW("WARN_AFTER", warn_after_ms), SC_DURATION, SC_PER_RANK, "60", 0, INT64_C(1) << 40, NULL,
     "Name the missing ranks after waiting this long. 0 never does."},
    {ROW("SCRATCH_BYTES", scratch_bytes), SC_BYTES, SC_AT_SET_UP, "64 MiB", 4 * SC_MIB,
     4096 * SC_MIB, NULL, "The most GPU memory that a communicator takes on each rank."},
    {ROW("MAX_BLOCKS", max_blocks), SC_NUMBER, SC_AT_SET_UP, "0", 0, SC_MAX_BLOCKS, NULL,
     "The largest grid of a kernel that waits for peers. 0 chooses by topology."},
    {ROW("MULTICAST", multicast), SC_SWITCH, SC_AT_SET_UP, "yes", SC_NO, SC_YES, NULL,
     "Use NVSwitch multicast where there is any."},
    {ROW("GROUP_SIZE", group_size), SC_NUMBER, SC_AT_SET_UP, "16", 1, SC_MAX_RANKS, NULL,
     "The most ranks of a node that reduce together on their GPUs."},
    {ROW("FIRST_EPOCH", first_epoch), SC_NUMBER, SC_AT_SET_UP, "0", 0, UINT32_MAX - 4, NULL,
     "Where the kernels' call counters start; for testing that they wrap."},
    {ROW("LOG", log), SC_CHOICE, SC_PER_RANK, "warn", 0, SC_LOG_DEBUG, log_names,
     "info explains set-up and each change of algorithm; debug, every call on every rank."},
    {ROW("REPORT", report), SC_SWITCH, SC_PER_RANK, "no", SC_NO, SC_YES, NULL,
     "At MPI_Finalize, rank 0 prints which path served its calls, and why any fell back."},
    {ROW("TUNING", tuning_path), SC_PATH, SC_OF_RANK_0, "none", 0, 0, NULL,
     "A file of sizes at which algorithms change, as symmcoll-bench --tune writes it."},
};

int64_t sc_setting_get(const struct sc_setting *setting, const struct sc_settings *settings)
{
    int64_t value = 0;
    if (setting->kind != SC_PATH)
        memcpy(&value, (const char *)settings + setting->offset, sizeof value);
    return value;
}

static bool has_prefix(const char *name)
{
    return strncasecmp(name, PREFIX, PREFIX_LENGTH) == 0;
}

static const char *without_prefix(const char *name)
{
    return name + (has_prefix(name) ? PREFIX_LENGTH : 0);
}

void sc_setting_hint(const struct sc_setting *setting, char key[SC_VALUE_BYTES])
{
    snprintf(key, SC_VALUE_BYTES, "%s", without_prefix(setting->variable));
    for (; *key; key++)
        *key = (char)(*key >= 'A' && *key <= 'Z' ? *key - 'A' + 'a' : *key);
}

const struct sc_setting *sc_setting_find(const char *name)
{
    for (size_t i = 0; i < SC_SETTINGS; i++)
        if (strcasecmp(without_prefix(name), without_prefix(sc_setting_table[i].variable)) == 0)
            return &sc_setting_table[i];
    return NULL;
}

/* Drops the blanks, line ends and quotes that job scripts and env files leave around a value. */
static bool trim(const char *text, char *trimmed, size_t size)
{
    static const char around[] = " \t\r\n\"'";
    text += strspn(text, around);
    size_t length = strlen(text);
    while (length > 0 && strchr(around, text[length - 1]))
        length--;
    return (size_t)snprintf(trimmed, size, "%.*s", (int)sc_min(length, size), text) < size;
}

static bool parse_word(const struct sc_setting *setting, const char *text, int64_t *value)
{
    const bool choice = setting->kind == SC_CHOICE;
    for (*value = 0; *value <= setting->most; ++*value)
        for (size_t i = 0; i < (choice ? 1 : SC_COUNT_OF(switch_words[0])); i++)
            if (strcasecmp(text, choice ? setting->choices[*value] : switch_words[*value][i]) == 0)
                return true;
    return false;
}

static bool parse_value(const struct sc_setting *setting, const char *text, int64_t *value)
{
    switch (setting->kind) {
    case SC_BYTES:
        *value = SC_UNLIMITED;
        return strcasecmp(text, "unlimited") == 0 || sc_parse_bytes(text, value);
    case SC_NUMBER:
        return sc_parse_number(text, value);
    case SC_DURATION:
        return sc_parse_duration(text, value);
    default:
        return parse_word(setting, text, value);
    }
}

static enum sc_status parse_path(const struct sc_setting *setting, const char *text,
                                 struct sc_settings *settings)
{
    char path[SC_PATH_BYTES];
    if (!trim(text, path, sizeof path))
        return SC_FAIL(SC_ERR_ARG, "%s is longer than %zu bytes", setting->variable,
                       sizeof path - 1);
    snprintf((char *)settings + setting->offset, sizeof path, "%s",
             strcasecmp(path, setting->fallback) == 0 ? "" : path);
    settings->tuning_is_unread = *settings->tuning_path;
    settings->tuning.count = 0;
    return SC_OK;
}

enum sc_status sc_setting_parse(const struct sc_setting *setting, const char *text,
                                struct sc_settings *settings)
{
    char trimmed[SC_VALUE_BYTES];
    int64_t value = 0;
    if (setting->kind == SC_PATH)
        return parse_path(setting, text, settings);
    if (!trim(text, trimmed, sizeof trimmed) ||
        !parse_value(setting, *trimmed ? trimmed : setting->fallback, &value) ||
        value < setting->least || value > setting->most) {
        char syntax[SC_MESSAGE_BYTES];
        sc_setting_syntax(setting, syntax, sizeof syntax);
        return SC_FAIL(SC_ERR_ARG, "%s is \"%s\"; expected %s", setting->variable, trimmed, syntax);
    }
    memcpy((char *)settings + setting->offset, &value, sizeof value);
    return SC_OK;
}

void sc_setting_format(const struct sc_setting *setting, int64_t value, char text[SC_VALUE_BYTES])
{
    if (setting->kind == SC_PATH)
        snprintf(text, SC_VALUE_BYTES, "%s", setting->fallback);
    else if (setting->kind == SC_CHOICE)
        snprintf(text, SC_VALUE_BYTES, "%s", setting->choices[value]);
    else if (setting->kind == SC_SWITCH)
        snprintf(text, SC_VALUE_BYTES, "%s", switch_words[value][0]);
    else if (value == SC_UNLIMITED)
        snprintf(text, SC_VALUE_BYTES, "unlimited");
    else if (setting->kind == SC_BYTES)
        sc_format_bytes(value, text, SC_VALUE_BYTES);
    else if (setting->kind == SC_NUMBER)
        snprintf(text, SC_VALUE_BYTES, "%" PRId64, value);
    else if (value % 1000 == 0)
        snprintf(text, SC_VALUE_BYTES, "%" PRId64 " s", value / 1000);
    else
        snprintf(text, SC_VALUE_BYTES, "%" PRId64 " ms", value);
}

void sc_setting_syntax(const struct sc_setting *setting, char *text, size_t size)
{
    char least[SC_VALUE_BYTES], most[SC_VALUE_BYTES];
    sc_setting_format(setting, setting->least, least);
    sc_setting_format(setting, setting->most, most);
    if (setting->kind == SC_PATH) {
        snprintf(text, size, "a path, or none");
    } else if (setting->kind == SC_DURATION) {
        snprintf(text, size, "seconds, or a time such as 500ms or 2min");
    } else if (setting->kind == SC_BYTES && setting->most == SC_UNLIMITED) {
        snprintf(text, size, "a size such as 4096 or 64M, or unlimited");
    } else if (setting->kind == SC_BYTES || setting->kind == SC_NUMBER) {
        snprintf(text, size, "%s to %s", least, most);
    } else {
        size_t used = 0;
        for (int64_t value = 0; value <= setting->most && used < size; value++) {
            sc_setting_format(setting, value, most);
            used += (size_t)snprintf(text + used, size - used, "%s%s", value ? ", " : "", most);
        }
    }
}

void sc_settings_default(struct sc_settings *settings)
{
    *settings = (struct sc_settings){0};
    for (size_t i = 0; i < SC_SETTINGS; i++)
        sc_setting_parse(&sc_setting_table[i], "", settings);
}

enum sc_status sc_settings_from_environment(struct sc_settings *settings)
{
    sc_settings_default(settings);
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        const char *const text = getenv(sc_setting_table[i].variable);
        if (text)
            SC_TRY(sc_setting_parse(&sc_setting_table[i], text, settings));
    }
    return SC_OK;
}

/* Levenshtein distance, ignoring case. `known` is shorter than NAME_BYTES. */
static uint64_t distance(const char *typed, const char *known)
{
    const size_t length = strlen(known);
    uint64_t row[NAME_BYTES];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        uint64_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const uint64_t changed = diagonal + (toupper((unsigned char)*typed) != known[j - 1]);
            diagonal = row[j];
            row[j] = sc_min(changed, sc_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void sc_setting_warn_unknown(const struct sc_settings *settings, const char *name)
{
    const char *const bare = without_prefix(name);
    const char *nearest = sc_setting_table[0].variable;
    for (size_t i = 1; i < SC_SETTINGS; i++)
        if (distance(bare, without_prefix(sc_setting_table[i].variable)) <
            distance(bare, without_prefix(nearest)))
            nearest = sc_setting_table[i].variable;
    sc_log(settings, SC_LOG_WARN, "%.64s is not a setting; the nearest is %s", name, nearest);
}

void sc_settings_warn_of_unknown(const struct sc_settings *settings)
{
    for (char *const *entry = environ; entry && *entry; entry++) {
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const struct sc_setting *const setting = sc_setting_find(name);
        /* Unlike hints, variables are case-sensitive. */
        if (has_prefix(name) && (!setting || strcmp(name, setting->variable) != 0))
            sc_setting_warn_unknown(settings, name);
    }
}

void sc_log(const struct sc_settings *settings, enum sc_log_level level, const char *format, ...)
{
    if (settings->log < level)
        return;
    char text[2 * SC_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "symmcoll: %s%s\n", level == SC_LOG_WARN ? "warning: " : "", text);
}
