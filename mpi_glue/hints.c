#include "hints.h"

#include "tuning.h"

#include <string.h>

static enum sc_status read_value(MPI_Info hints, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int found = 0;
#if MPI_VERSION >= 4
    int size = MPI_MAX_INFO_VAL + 1;
    return SC_MPI(Info_get_string, hints, key, &size, value, &found);
#else
    return SC_MPI(Info_get, hints, key, MPI_MAX_INFO_VAL, value, &found);
#endif
}

static enum sc_status read_hints(MPI_Info hints, bool warn, struct sc_settings *settings)
{
    int count = 0;
    if (hints != MPI_INFO_NULL)
        SC_TRY(SC_MPI(Info_get_nkeys, hints, &count));
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + 1] = "", value[MPI_MAX_INFO_VAL + 1] = "";
        SC_TRY(SC_MPI(Info_get_nthkey, hints, i, key));
        SC_TRY(read_value(hints, key, value));
        const struct sc_setting *const setting = sc_setting_find(key);
        if (setting)
            SC_TRY(sc_setting_parse(setting, value, settings));
        else if (warn)
            sc_setting_warn_unknown(settings, key);
    }
    return SC_OK;
}

static enum sc_status check_equal(const struct sc_comm *comm, const struct sc_settings *settings)
{
    int64_t least[SC_SETTINGS][2]; /* of each value, and of its negation */
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        least[i][0] = sc_setting_get(&sc_setting_table[i], settings);
        least[i][1] = -least[i][0];
    }
    SC_TRY(SC_MPI(Allreduce, MPI_IN_PLACE, least, 2 * SC_SETTINGS, MPI_INT64_T, MPI_MIN,
                  comm->voters));
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        const struct sc_setting *const setting = &sc_setting_table[i];
        char one[SC_VALUE_BYTES], other[SC_VALUE_BYTES];
        if (setting->scope == SC_PER_RANK || least[i][0] == -least[i][1])
            continue;
        sc_setting_format(setting, least[i][0], one);
        sc_setting_format(setting, -least[i][1], other);
        return SC_FAIL(SC_ERR_ARG, "%s differs between ranks (%s and %s); export it to all of them",
                       setting->variable, one, other);
    }
    return SC_OK;
}

/* Only rank 0 reads the file, so a large job does not flood the file system. */
static enum sc_status adopt(struct sc_comm *comm, struct sc_settings *settings, enum sc_status own)
{
    const size_t shared = offsetof(struct sc_settings, tuning_path);
    int voter = 0;
    SC_TRY(SC_MPI(Comm_rank, comm->voters, &voter));
    if (own == SC_OK && voter == 0 && settings->tuning_is_unread)
        own = sc_tuning_load(settings->tuning_path, &settings->tuning);
    settings->tuning_is_unread = false;
    SC_TRY(sc_comm_vote(comm, own));
    SC_TRY(check_equal(comm, settings));
    SC_TRY(SC_MPI(Bcast, (char *)settings + shared, (int)(sizeof *settings - shared), MPI_BYTE, 0,
                  comm->voters));
    comm->settings = *settings;
    return SC_OK;
}

enum sc_status sc_hints_load(struct sc_comm *comm, MPI_Info hints)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    struct sc_settings settings;
    enum sc_status status = sc_settings_from_environment(&settings);
    if (status == SC_OK)
        status = read_hints(hints, comm->rank == 0, &settings);
    if (!atomic_flag_test_and_set(&warned) && comm->rank == 0)
        sc_settings_warn_of_unknown(&settings);
    return adopt(comm, &settings, status);
}

static enum sc_status check_changes(const struct sc_settings *before,
                                    const struct sc_settings *after)
{
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        const struct sc_setting *const setting = &sc_setting_table[i];
        if (setting->scope == SC_AT_SET_UP &&
            sc_setting_get(setting, before) != sc_setting_get(setting, after))
            return SC_FAIL(SC_ERR_ARG, "%s can only be given to a communicator's first call",
                           setting->variable);
    }
    return SC_OK;
}

enum sc_status sc_hints_change(struct sc_comm *comm, MPI_Info hints)
{
    struct sc_settings settings = comm->settings;
    enum sc_status status = read_hints(hints, comm->rank == 0, &settings);
    if (status == SC_OK)
        status = check_changes(&comm->settings, &settings);
    SC_TRY(adopt(comm, &settings, status));
    sc_team_apply_settings(&comm->team);
    return SC_OK;
}

enum sc_status sc_hints_write(const struct sc_settings *settings, MPI_Info info)
{
    for (size_t i = 0; i < SC_SETTINGS; i++) {
        const struct sc_setting *const setting = &sc_setting_table[i];
        char key[SC_VALUE_BYTES], value[MPI_MAX_INFO_VAL - 1];
        sc_setting_hint(setting, key);
        sc_setting_format(setting, sc_setting_get(setting, settings), value);
        if (setting->kind == SC_PATH && *settings->tuning_path)
            snprintf(value, sizeof value, "%.*s", (int)sizeof value - 1, settings->tuning_path);
        SC_TRY(SC_MPI(Info_set, info, key, value));
    }
    return SC_OK;
}
