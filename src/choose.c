#include "choose.h"

#include "util.h"

/* Where ranks take turns on a GPU, MPI's two turns beat staging below this. */
static int64_t fewest_bytes_in_turns(const struct sc_fabric *fabric)
{
    return (int64_t)sc_max(SC_MIB, (uint64_t)fabric->sharers * 160 * SC_KIB);
}

static struct sc_choice choice(enum sc_algorithm algorithm, const char *reason)
{
    return (struct sc_choice){.algorithm = algorithm, .reason = reason};
}

static struct sc_choice hosted(enum sc_algorithm algorithm, const char *reason)
{
    return (struct sc_choice){.algorithm = algorithm, .hosted = true, .reason = reason};
}

const char *sc_choose_obstacle(const struct sc_settings *settings, const struct sc_call *call,
                               int ranks)
{
    const uint64_t size = sc_call_size(call, ranks);
    if (settings->algorithm == SC_MPI)
        return "SYMMCOLL_ALGORITHM is mpi";
    if (size < (uint64_t)settings->min_bytes)
        return "smaller than SYMMCOLL_MIN_BYTES";
    if (size > (uint64_t)settings->max_bytes)
        return "larger than SYMMCOLL_MAX_BYTES";
    if (sc_reduction_find(call->type, call->op, 1).reducer == SC_REDUCERS)
        return "no kernel has this datatype and operation";
    return NULL;
}

const char *sc_choose_memory_obstacle(unsigned traits)
{
    if (traits & SC_HOST)
        return "a buffer is in host memory";
    if (traits & SC_UNREACHABLE)
        return "a buffer is on another GPU, or in another context, than the communicator's";
    return traits & SC_IRREGULAR ? "a datatype is neither contiguous nor regularly strided" : NULL;
}

static const char *multimem_obstacle(const struct sc_settings *settings,
                                     const struct sc_means *means, const struct sc_call *call)
{
    if (!means->multicast)
        return "multimem was asked for, but there is no multicast";
    if (call->collective == SC_GATHER ||
        !sc_reducer_has_multimem(sc_reduction_find(call->type, call->op, 1).reducer))
        return "multimem was asked for, but does not have this operation";
    if (settings->deterministic && sc_reduction_rounds(call->type, call->op))
        return "multimem was asked for, but is not deterministic";
    return NULL;
}

static struct sc_choice by_peer_memory(const struct sc_means *means, const struct sc_call *call,
                                       const struct sc_facts *facts)
{
    const bool blocking = call->mode == SC_BLOCKING;
    if (blocking && facts->all_windows)
        return hosted(SC_TWOSHOT, "every buffer is in a window");
    if (blocking && means->fabric.time_sliced)
        return hosted(SC_STAGED, "ordinary buffers, on a GPU shared without MPS");
    struct sc_choice result = facts->windows ? choice(SC_TWOSHOT, "large, in windows")
                                             : choice(SC_STAGED, "large, in ordinary buffers");
    result.offers = facts->windows || !blocking;
    return result;
}

static struct sc_choice by_size(const struct sc_settings *settings, const struct sc_means *means,
                                const struct sc_call *call, const struct sc_facts *facts)
{
    const struct sc_fabric *const fabric = &means->fabric;
    const struct sc_crossovers *const limits = &means->crossovers[call->collective];
    const int64_t size = (int64_t)sc_call_size(call, fabric->ranks);
    if (call->mode == SC_BLOCKING && fabric->time_sliced)
        return size < fewest_bytes_in_turns(fabric) && !facts->all_windows
                   ? choice(SC_MPI, "small ordinary buffers, on a GPU shared without MPS")
                   : by_peer_memory(means, call, facts);
    if (size <= limits->oneshot_up_to)
        return (struct sc_choice){.algorithm = SC_ONESHOT,
                                  .twohop = call->bytes > means->narrow_bytes &&
                                            means->scratch != SC_LOST,
                                  .reason = "small"};
    if (call->mode == SC_OVERLAPPED && call->collective == SC_ALLGATHER && fabric->sharers == 1)
        return choice(SC_COPY, "an overlapped all-gather leaves the SMs to the application");
    if (size > limits->multimem_above && !multimem_obstacle(settings, means, call))
        return (struct sc_choice){
            .algorithm = SC_MULTIMEM, .offers = true, .reason = "large, with multicast"};
    const struct sc_facts ordinary = {0};
    const bool offers = size > limits->twoshot_above;
    struct sc_choice result = by_peer_memory(means, call, offers ? facts : &ordinary);
    result.offers &= offers;
    /* Only a blocking call knows that every rank has windows. */
    result.twohop = size <= limits->twohop_up_to &&
                    (call->mode != SC_BLOCKING || result.algorithm == SC_STAGED);
    if (result.twohop && result.algorithm == SC_STAGED)
        result.reason = "of middle size, where staging costs less than a fence";
    return result;
}

static struct sc_choice by_setting(const struct sc_settings *settings, const struct sc_means *means,
                                   const struct sc_call *call, const struct sc_facts *facts)
{
    static const char forced[] = "set by SYMMCOLL_ALGORITHM";
    const enum sc_algorithm algorithm = (enum sc_algorithm)settings->algorithm;
    const struct sc_facts ordinary = {0};
    const char *obstacle = NULL;
    struct sc_choice result = choice(algorithm, forced);
    switch (algorithm) {
    case SC_ONESHOT:
        return result;
    case SC_TWOSHOT:
    case SC_STAGED:
        result = by_peer_memory(means, call, algorithm == SC_STAGED ? &ordinary : facts);
        result.offers &= algorithm == SC_TWOSHOT;
        result.twohop = algorithm == SC_STAGED && !result.hosted &&
                        (int64_t)sc_call_size(call, means->fabric.ranks) <=
                            means->crossovers[call->collective].twohop_up_to;
        result.reason = result.algorithm == algorithm
                            ? forced
                            : "twoshot was asked for, but a buffer is in no window";
        return result;
    case SC_MULTIMEM:
        obstacle = multimem_obstacle(settings, means, call);
        result.offers = true;
        break;
    case SC_COPY:
        if (call->collective != SC_ALLGATHER)
            obstacle = "copy was asked for, but serves only all-gather";
        break;
    default:
        return by_size(settings, means, call, facts);
    }
    if (obstacle) {
        result = by_size(settings, means, call, facts);
        result.reason = obstacle;
    }
    return result;
}

bool sc_choice_needs_scratch(const struct sc_choice *choice)
{
    return choice->algorithm != SC_MPI && (choice->algorithm != SC_ONESHOT || choice->twohop) &&
           !(choice->algorithm == SC_TWOSHOT && choice->hosted);
}

struct sc_choice sc_choose(const struct sc_settings *settings, const struct sc_means *means,
                           const struct sc_call *call, const struct sc_facts *facts)
{
    if (call->mode == SC_BLOCKING && sc_choose_memory_obstacle(facts->traits))
        return choice(SC_MPI, sc_choose_memory_obstacle(facts->traits));
    if (means->fabric.ranks == 1)
        return choice(SC_COPY, "one rank");
    const struct sc_choice result = by_setting(settings, means, call, facts);
    if (means->scratch == SC_LOST && sc_choice_needs_scratch(&result))
        return choice(SC_MPI, "the scratch memory could not be set up");
    return result;
}
