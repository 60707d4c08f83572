/* Every setting is one row of one table. The row drives the SYMMCOLL_* variable, the MPI_Info hint,
 * symmcoll-info and docs/settings.md. */
#ifndef SC_SETTINGS_H
#define SC_SETTINGS_H

#include "crossovers.h"
#include "status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sc_algorithm {
    SC_AUTO,
    SC_ONESHOT,
    SC_TWOSHOT,
    SC_STAGED,
    SC_MULTIMEM,
    SC_COPY,
    SC_HIERARCHICAL,
    SC_MPI,
    SC_ALGORITHMS
};

enum sc_log_level { SC_LOG_OFF, SC_LOG_WARN, SC_LOG_INFO, SC_LOG_DEBUG };
enum sc_switch { SC_NO, SC_YES, SC_DETECT };

#define SC_UNLIMITED INT64_MAX

enum { SC_VALUE_BYTES = 32, SC_PATH_BYTES = 1024 };

struct sc_settings {
    int64_t algorithm;
    int64_t min_bytes;
    int64_t max_bytes;
    int64_t deterministic;
    int64_t cuda_aware;
    int64_t timeout_ms;
    int64_t warn_after_ms;
    int64_t scratch_bytes;
    int64_t max_blocks;
    int64_t multicast;
    int64_t group_size;
    int64_t first_epoch;
    int64_t log;
    int64_t report;
    char tuning_path[SC_PATH_BYTES];
    bool tuning_is_unread;
    struct sc_crossover_table tuning; /* from that file */
};

/* The numbers, and the path. */
enum { SC_SETTINGS = offsetof(struct sc_settings, tuning_path) / sizeof(int64_t) + 1 };

enum sc_setting_kind { SC_CHOICE, SC_SWITCH, SC_BYTES, SC_NUMBER, SC_DURATION, SC_PATH };

enum sc_setting_scope {
    SC_ANY_TIME,  /* equal on all ranks */
    SC_AT_SET_UP, /* equal on all ranks, and fixed once the communicator has been used */
    SC_PER_RANK,
    SC_OF_RANK_0, /* that rank's value counts for all */
};

struct sc_setting {
    const char *variable; /* SYMMCOLL_NAME */
    size_t offset;
    enum sc_setting_kind kind;
    enum sc_setting_scope scope;
    const char *fallback;
    int64_t least, most;
    const char *const *choices; /* of an SC_CHOICE, `most` + 1 of them */
    const char *help;
};

extern const struct sc_setting sc_setting_table[SC_SETTINGS];
extern const char *const sc_algorithm_names[SC_ALGORITHMS];

/* 0 for a path. */
int64_t sc_setting_get(const struct sc_setting *setting, const struct sc_settings *settings);

/* The key of the setting's hint: its name in lower case. */
void sc_setting_hint(const struct sc_setting *setting, char key[SC_VALUE_BYTES]);

/* By variable or hint name, in any case, with or without the prefix. NULL if there is none. */
const struct sc_setting *sc_setting_find(const char *name);

/* Empty text means the default. On failure the settings are unchanged. */
enum sc_status sc_setting_parse(const struct sc_setting *setting, const char *text,
                                struct sc_settings *settings);
void sc_setting_format(const struct sc_setting *setting, int64_t value, char text[SC_VALUE_BYTES]);

/* What may be typed, for messages and docs. */
void sc_setting_syntax(const struct sc_setting *setting, char *text, size_t size);

void sc_settings_default(struct sc_settings *settings);
enum sc_status sc_settings_from_environment(struct sc_settings *settings);

/* Warns that a variable or hint is no setting, and names the nearest. */
void sc_setting_warn_unknown(const struct sc_settings *settings, const char *name);

/* Warns of each SYMMCOLL_* variable that is no setting. */
void sc_settings_warn_of_unknown(const struct sc_settings *settings);

/* Writes one line to standard error if the log level admits it. */
void sc_log(const struct sc_settings *settings, enum sc_log_level level, const char *format, ...)
    SC_PRINTF(3);

#endif
