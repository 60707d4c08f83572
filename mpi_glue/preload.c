/* libsymmcoll-preload: serves a program's own MPI collectives. It touches neither MPI nor CUDA
 * until the first one. */
#include "dispatch.h"

/* Lets a program find out, with dlsym, that its MPI calls come here. */
extern const int MPIX_Symm_preloaded;
const int MPIX_Symm_preloaded = 1;

/* Other libraries may make calls from their own MPI_Finalize callbacks, which need not run in the
 * same order with ours on every rank. From here on, all ranks leave everything to MPI. */
static bool finalizing;

int MPI_Finalize(void)
{
    finalizing = true;
    return PMPI_Finalize();
}

static int interpose(struct sc_request *request)
{
    request->interposed = true;
    request->finalizing = finalizing;
    return MPIX_Symm_internal_dispatch(request);
}

#define DEFINE_REDUCTION(name, collective, Count)                                                  \
    int name(const void *sendbuf, void *recvbuf, Count count, MPI_Datatype datatype, MPI_Op op,    \
             MPI_Comm comm)                                                                        \
    {                                                                                              \
        struct sc_request request =                                                                \
            sc_reduction_request(collective, sendbuf, recvbuf, count, datatype, op, comm);         \
        return interpose(&request);                                                                \
    }

#define DEFINE_ALL(suffix, Count)                                                                  \
    DEFINE_REDUCTION(MPI_Allreduce##suffix, SC_ALLREDUCE, Count)                                   \
    DEFINE_REDUCTION(MPI_Reduce_scatter_block##suffix, SC_REDUCE_SCATTER, Count)                   \
    int MPI_Allgather##suffix(const void *sendbuf, Count sendcount, MPI_Datatype sendtype,         \
                              void *recvbuf, Count recvcount, MPI_Datatype recvtype,               \
                              MPI_Comm comm)                                                       \
    {                                                                                              \
        struct sc_request request = sc_gather_request(SC_ALLGATHER, sendbuf, sendcount, sendtype,  \
                                                      recvbuf, recvcount, recvtype, 0, comm);      \
        return interpose(&request);                                                                \
    }                                                                                              \
    int MPI_Gather##suffix(const void *sendbuf, Count sendcount, MPI_Datatype sendtype,            \
                           void *recvbuf, Count recvcount, MPI_Datatype recvtype, int root,        \
                           MPI_Comm comm)                                                          \
    {                                                                                              \
        struct sc_request request = sc_gather_request(SC_GATHER, sendbuf, sendcount, sendtype,     \
                                                      recvbuf, recvcount, recvtype, root, comm);   \
        return interpose(&request);                                                                \
    }

DEFINE_ALL(, int)
#if MPI_VERSION >= 4
DEFINE_ALL(_c, MPI_Count)
#endif
