/* A collective call as the program made it, checked and described for the engine. */
#ifndef SC_REQUEST_H
#define SC_REQUEST_H

#include "comm.h"
#include "layout.h"
#include "symmcoll.h"

/* The arguments. A reduction has the same count and type on both sides. */
struct sc_request {
    enum sc_collective collective;
    const void *send;
    MPI_Count send_count;
    MPI_Datatype send_type;
    void *recv;
    MPI_Count recv_count;
    MPI_Datatype recv_type;
    MPI_Op op;
    int root;
    MPI_Comm comm;
    enum sc_mode mode;
    CUstream stream;
    MPIX_Symm_work *work;
    bool finalizing;  /* the program has called MPI_Finalize */
    bool has_section; /* a Fortran buffer is not contiguous */
    bool interposed;  /* an MPI call that the preload library caught */
};

static inline struct sc_request sc_gather_request(enum sc_collective collective, const void *send,
                                                  MPI_Count send_count, MPI_Datatype send_type,
                                                  void *recv, MPI_Count recv_count,
                                                  MPI_Datatype recv_type, int root, MPI_Comm comm)
{
    return (struct sc_request){.collective = collective,
                               .send = send,
                               .send_count = send_count,
                               .send_type = send_type,
                               .recv = recv,
                               .recv_count = recv_count,
                               .recv_type = recv_type,
                               .op = MPI_OP_NULL,
                               .root = root,
                               .comm = comm};
}

static inline struct sc_request sc_reduction_request(enum sc_collective collective,
                                                     const void *send, void *recv, MPI_Count count,
                                                     MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    struct sc_request request =
        sc_gather_request(collective, send, count, type, recv, count, type, 0, comm);
    request.op = op;
    return request;
}

/* The elements that a rank gives, or gets. In place, both lie in the receive buffer. */
struct sc_buffer {
    uint64_t base;
    int64_t count; /* in all; 0 if there are no bytes */
    struct sc_layout layout;
    struct sc_memory memory;
};

struct sc_description {
    struct sc_buffer in, out;
    bool in_place;
    bool valid; /* enough so for MPI to be tried, even if the checks failed */
    struct sc_call call;
};

/* Local, and leaves the buffers alone. */
enum sc_status sc_request_describe(const struct sc_comm *comm, const struct sc_request *request,
                                   struct sc_description *description);

/* Sets the call's type and op, or fails if the pair makes no sense. */
enum sc_status sc_request_reduction(MPI_Datatype type, MPI_Op op, struct sc_call *call);

/* A short cut, for an intracommunicator. If this rank has only host memory and predefined types,
 * the size of the call's larger buffer; otherwise 0. */
uint64_t sc_request_host_size(const struct sc_comm *comm, const struct sc_request *request);

#endif
