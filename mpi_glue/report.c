#include "report.h"

#include "quantity.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The calls of one collective, size class, algorithm and reason. The list is sorted. */
struct tally {
    struct tally *next;
    enum sc_collective collective;
    int64_t up_to;
    enum sc_algorithm algorithm;
    char reason[SC_MESSAGE_BYTES];
    uint64_t calls;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tally *tallies;

static int compare(const struct tally *a, const struct tally *b)
{
    if (a->collective != b->collective)
        return a->collective < b->collective ? -1 : 1;
    if (a->up_to != b->up_to)
        return a->up_to < b->up_to ? -1 : 1;
    if (a->algorithm != b->algorithm)
        return a->algorithm < b->algorithm ? -1 : 1;
    return strcmp(a->reason, b->reason);
}

static void count(enum sc_collective collective, uint64_t size, struct sc_choice choice)
{
    struct tally key = {.collective = collective, .up_to = 16, .algorithm = choice.algorithm};
    while ((uint64_t)key.up_to < size)
        key.up_to *= 4;
    snprintf(key.reason, sizeof key.reason, "%s", choice.algorithm == SC_MPI ? choice.reason : "");
    pthread_mutex_lock(&lock);
    struct tally **link = &tallies;
    while (*link && compare(*link, &key) < 0)
        link = &(*link)->next;
    struct tally *tally = *link;
    if (!tally || compare(tally, &key) != 0) {
        key.next = tally;
        tally = malloc(sizeof key);
        if (tally)
            *link = memcpy(tally, &key, sizeof key);
    }
    if (tally)
        tally->calls++;
    pthread_mutex_unlock(&lock);
}

void sc_report_call(struct sc_comm *comm, enum sc_collective collective, uint64_t size,
                    struct sc_choice choice)
{
    const struct sc_settings *const settings = &comm->settings;
    const bool changed =
        choice.reason != comm->last.reason || choice.algorithm != comm->last.algorithm;
    comm->last = choice;
    if (changed && settings->algorithm == SC_MULTIMEM && comm->team.means.gpu == SC_READY &&
        !comm->team.means.multicast)
        sc_team_warn(&comm->team, "multimem was asked for, but there is no multicast",
                     comm->team.multicast_cause);
    if (settings->log >= (changed && comm->rank == 0 ? SC_LOG_INFO : SC_LOG_DEBUG))
        sc_log(settings, SC_LOG_INFO, "rank %d: %s of %" PRIu64 " bytes: %s (%s)", comm->rank,
               sc_collective_names[collective], size, sc_algorithm_names[choice.algorithm],
               choice.reason);
    if (settings->report)
        count(collective, size, choice);
}

void sc_report_print(void)
{
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (tallies && rank == 0)
        fprintf(stderr, "symmcoll: the calls of rank 0\n  %-20s %10s %12s  %-12s %s\n",
                "collective", "size up to", "calls", "path", "why MPI");
    while (tallies) {
        struct tally *const tally = tallies;
        char size[SC_VALUE_BYTES];
        sc_format_bytes(tally->up_to, size, sizeof size);
        if (rank == 0)
            fprintf(stderr, "  %-20s %10s %12" PRIu64 "  %-12s %s\n",
                    sc_collective_names[tally->collective], size, tally->calls,
                    sc_algorithm_names[tally->algorithm], tally->reason);
        tallies = tally->next;
        free(tally);
    }
}
