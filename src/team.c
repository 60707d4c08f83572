#include "team.h"

#include "util.h"
#include "wait.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char *const purpose_names[SC_PURPOSES] = {"a blocking call",
                                                       "a stream call",
                                                       "the middle of a call",
                                                       "MPIX_Symm_comm_init",
                                                       "MPIX_Symm_alloc",
                                                       "MPIX_Symm_free",
                                                       "MPIX_Symm_register",
                                                       "MPIX_Symm_deregister",
                                                       "MPIX_Symm_register_captured",
                                                       "MPIX_Symm_deregister_captured"};

enum sc_status sc_team_open(struct sc_team *team, const struct sc_peers *peers,
                            const struct sc_settings *settings, bool is_part)
{
    *team = (struct sc_team){.peers = *peers, .settings = settings, .is_part = is_part};
    snprintf(team->cause, sizeof team->cause, "no call has used the GPU yet");
    return sc_board_open(&team->board, &team->peers, settings);
}

void sc_team_apply_settings(struct sc_team *team)
{
    sc_board_apply_timeout(&team->board);
    sc_crossovers_find(&team->settings->tuning, &team->means.fabric, team->means.crossovers);
}

enum sc_status sc_team_enter(const struct sc_team *team, const struct sc_memory *memory,
                             struct sc_visit *visit)
{
    if (team->context)
        return sc_context_enter(team->context, visit);
    return sc_context_enter_handle(sc_memory_context(memory), visit);
}

static enum sc_status compare(const struct sc_post *a, const struct sc_post *b, int a_name,
                              int b_name)
{
#define DIFFER(status, what, format, a_value, b_value)                                             \
    SC_FAIL(status, "ranks differ in " what ": rank %d has " format ", rank %d has " format,       \
            a_name, a_value, b_name, b_value)
    if (a->purpose != b->purpose)
        return DIFFER(SC_ERR_OTHER, "the call", "%s", purpose_names[a->purpose],
                      purpose_names[b->purpose]);
    if (a->collective != b->collective)
        return DIFFER(SC_ERR_OTHER, "the collective", "%s", sc_collective_names[a->collective],
                      sc_collective_names[b->collective]);
    if (a->type != b->type)
        return DIFFER(SC_ERR_TYPE, "the datatype", "%s", sc_type_names[a->type],
                      sc_type_names[b->type]);
    if (a->op != b->op)
        return DIFFER(SC_ERR_OP, "the operation", "%s", sc_op_names[a->op], sc_op_names[b->op]);
    if (a->bytes != b->bytes)
        return DIFFER(SC_ERR_COUNT, "the count", "%" PRIu64 " bytes", a->bytes, b->bytes);
    if (a->root != b->root)
        return DIFFER(SC_ERR_ROOT, "the root", "%d", a->root, b->root);
    return SC_OK;
}

enum sc_status sc_team_read(struct sc_team *team, struct sc_post all[SC_MAX_RANKS])
{
    SC_TRY(sc_board_check(&team->board));
    SC_TRY(sc_board_read(&team->board, all));
    for (int r = 1; r < team->peers.size; r++)
        SC_TRY(compare(&all[0], &all[r], team->peers.names[0], team->peers.names[r]));
    return SC_OK;
}

enum sc_status sc_team_barrier(struct sc_team *team, enum sc_purpose purpose, enum sc_status own)
{
    const struct sc_post post = {.purpose = (uint8_t)purpose, .status = (uint8_t)own};
    struct sc_post all[SC_MAX_RANKS];
    sc_board_post(&team->board, &post);
    return sc_team_read(team, all);
}

static bool is_new(const char *what)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const char *said[16]; /* more than there are warnings */
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (i + 1 < SC_COUNT_OF(said) && said[i] && strcmp(said[i], what) != 0)
        i++;
    const bool fresh = !said[i];
    said[i] = what;
    pthread_mutex_unlock(&lock);
    return fresh;
}

void sc_team_warn(const struct sc_team *team, const char *what, const char *cause)
{
    if (team->peers.names[team->peers.rank] == 0 && team->settings->log >= SC_LOG_WARN)
        sc_log(team->settings, is_new(what) ? SC_LOG_WARN : SC_LOG_INFO, "%s: %s", what, cause);
}

enum sc_status sc_team_copy(const struct sc_team *team, uint64_t to, uint64_t from, size_t bytes)
{
    SC_TRY(SC_CU(cuMemcpyAsync, to, from, bytes, team->stream));
    return sc_wait_stream(&team->board, team->stream);
}
