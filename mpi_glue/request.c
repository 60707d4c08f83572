#include "request.h"

#include "hostmap.h"
#include "types.h"
#include "util.h"

#include <inttypes.h>

/* No address space is this large, so sums and differences of such sizes cannot overflow. */
#define MOST_BYTES (INT64_C(1) << 60)

static bool fits(int64_t count, int64_t parts, int64_t bytes)
{
    int64_t total = 0;
    return !__builtin_mul_overflow(count, parts, &total) &&
           !__builtin_mul_overflow(total, bytes, &total) && total < MOST_BYTES &&
           total > -MOST_BYTES;
}

static enum sc_status describe_buffer(const char *name, const void *base, MPI_Count count,
                                      MPI_Datatype type, int parts, struct sc_buffer *buffer)
{
    struct sc_layout *const layout = &buffer->layout;
    if (count < 0)
        return SC_FAIL(SC_ERR_COUNT, "the %s count is %lld", name, (long long)count);
    SC_TRY(sc_layout_of(type, layout));
    if (!fits(count, parts, layout->size) || !fits(count, parts, layout->extent))
        return SC_FAIL(SC_ERR_COUNT, "the %s count, %lld, exceeds any memory", name,
                       (long long)count);
    if (base == MPI_IN_PLACE)
        return SC_FAIL(SC_ERR_BUFFER, "the %s buffer cannot be MPI_IN_PLACE here", name);
    buffer->base = sc_address(base);
    buffer->count = layout->size ? count * parts : 0;
    if (buffer->count == 0)
        return SC_OK;
    /* With MPI_BOTTOM, the datatype holds the address. */
    const uint64_t first = buffer->base + (uint64_t)sc_layout_first(layout);
    if (!base && first < 4 * SC_KIB)
        return SC_FAIL(SC_ERR_BUFFER, "the %s buffer is NULL", name);
    buffer->memory = sc_memory_classify(first);
    return SC_OK;
}

enum sc_status sc_request_reduction(MPI_Datatype type, MPI_Op op, struct sc_call *call)
{
    if (op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP)
        return SC_FAIL(SC_ERR_OP, "the operation is MPI_OP_NULL, or only for one-sided calls");
    call->op = sc_op_of(op);
    call->type = sc_type_of(type, call->op);
    /* Some MPIs add bytes and characters too, so those are for MPI to judge. */
    const enum sc_type summed = call->type == SC_OTHER_TYPE ? sc_type_of(type, SC_SUM) : SC_U8;
    if (call->op != SC_OTHER_OP && summed >= SC_F16 && summed != SC_OTHER_TYPE)
        return SC_FAIL(SC_ERR_OP, "%s is not defined for %s", sc_op_names[call->op],
                       sc_type_names[summed]);
    return SC_OK;
}

static enum sc_status describe_reduction(const struct sc_comm *comm, const struct sc_request *r,
                                         struct sc_description *d)
{
    const int parts = r->collective == SC_REDUCE_SCATTER ? comm->size : 1;
    SC_TRY(describe_buffer("receive", r->recv, r->recv_count, r->recv_type, 1, &d->out));
    SC_TRY(describe_buffer("send", d->in_place ? r->recv : r->send, r->recv_count, r->recv_type,
                           parts, &d->in));
    d->call.bytes = (uint64_t)(d->out.count * d->out.layout.size);
    d->call.in = (struct sc_view){d->in.base, parts > 1 ? d->call.bytes : 0, 0, 0};
    d->call.out = (struct sc_view){d->out.base, 0, 0, 0};
    return sc_request_reduction(r->recv_type, r->op, &d->call);
}

static enum sc_status find_roles(const struct sc_comm *comm, const struct sc_request *r,
                                 bool *sends, bool *receives)
{
    const bool special = comm->inter && (r->root == MPI_ROOT || r->root == MPI_PROC_NULL);
    *sends = *receives = true;
    if (r->collective == SC_ALLGATHER)
        return SC_OK;
    if (!special && (r->root < 0 || r->root >= comm->remote_size))
        return SC_FAIL(SC_ERR_ROOT, "the root is %d, of %d ranks", r->root, comm->remote_size);
    *sends = !special;
    *receives = r->root == (comm->inter ? MPI_ROOT : comm->rank);
    return SC_OK;
}

static enum sc_status describe_gather(const struct sc_comm *comm, const struct sc_request *r,
                                      struct sc_description *d)
{
    struct sc_call *const call = &d->call;
    bool sends = true, receives = true;
    SC_TRY(find_roles(comm, r, &sends, &receives));
    if (receives)
        SC_TRY(describe_buffer("receive", r->recv, r->recv_count, r->recv_type, comm->remote_size,
                               &d->out));
    if (d->in_place && receives) {
        d->in = d->out;
        d->in.count /= comm->size;
        d->in.base += (uint64_t)(comm->rank * d->in.count * d->in.layout.extent);
    } else if (sends) {
        SC_TRY(describe_buffer("send", r->send, r->send_count, r->send_type, 1, &d->in));
    }
    call->bytes = (uint64_t)(d->in.count * d->in.layout.size);
    const int64_t expected = d->out.count / comm->remote_size * d->out.layout.size;
    if (receives && !comm->inter && call->bytes != (uint64_t)expected)
        return SC_FAIL(SC_ERR_COUNT,
                       "this rank sends %" PRIu64 " bytes, but expects %" PRId64 " from each",
                       call->bytes, expected);
    call->irregular =
        (d->in.count && !sc_layout_view(&d->in.layout, d->in.base, d->in.count, &call->in)) ||
        (d->out.count && !sc_layout_view(&d->out.layout, d->out.base, r->recv_count, &call->out));
    call->in.part_stride = 0;
    return SC_OK;
}

/* MPI forbids it, and a kernel would race. A gather's own slot is harmless, and a common habit. */
static enum sc_status check_overlap(const struct sc_comm *comm, const struct sc_description *d)
{
    const struct sc_buffer *const in = &d->in, *const out = &d->out;
    const uint64_t in_bytes = (uint64_t)(in->count * in->layout.size);
    const uint64_t out_bytes = (uint64_t)(out->count * out->layout.size);
    if (d->in_place || in->layout.strips || out->layout.strips || !in_bytes || !out_bytes ||
        (in->base - out->base >= out_bytes && out->base - in->base >= in_bytes) ||
        (d->call.op == SC_NO_OP && in->base == out->base + (uint64_t)comm->rank * in_bytes))
        return SC_OK;
    return SC_FAIL(SC_ERR_BUFFER, "the send and receive buffers overlap; use MPI_IN_PLACE");
}

/* The bytes of a buffer that MPI can take as it is; otherwise 0. */
static uint64_t host_bytes(const void *base, MPI_Count count, MPI_Datatype type)
{
    const uint64_t element = sc_type_plain_size(type);
    if (count <= 0 || count > INT32_MAX || element == 0 ||
        sc_type_is_half(sc_type_of(type, SC_SUM)))
        return 0;
    const uint64_t address = sc_address(base);
    const bool on_host =
        sc_hostmap_has(address) || !(sc_memory_classify(address).traits & SC_DEVICE);
    return on_host ? (uint64_t)count * element : 0;
}

uint64_t sc_request_host_size(const struct sc_comm *comm, const struct sc_request *r)
{
    const bool receives = r->collective != SC_GATHER || r->root == comm->rank;
    uint64_t bytes = receives ? host_bytes(r->recv, r->recv_count, r->recv_type) : 0;
    if (r->send != MPI_IN_PLACE && (bytes || !receives))
        bytes = host_bytes(r->send, r->send_count, r->send_type);
    return r->collective == SC_ALLREDUCE ? bytes : bytes * (uint64_t)comm->size;
}

enum sc_status sc_request_describe(const struct sc_comm *comm, const struct sc_request *request,
                                   struct sc_description *description)
{
    *description =
        (struct sc_description){.in_place = request->send == MPI_IN_PLACE && !comm->inter,
                                .call = {.mode = request->mode,
                                         .collective = request->collective,
                                         .op = SC_NO_OP,
                                         .root = request->root,
                                         .interposed = request->interposed,
                                         .stream = request->stream}};
    if (request->has_section)
        return SC_FAIL(SC_ERR_BUFFER, "a buffer is an array section with gaps; use a datatype");
    if (request->mode == SC_OVERLAPPED && !request->work)
        return SC_FAIL(SC_ERR_ARG, "the pointer to the work handle is NULL");
    SC_TRY(sc_collective_reduces(request->collective)
               ? describe_reduction(comm, request, description)
               : describe_gather(comm, request, description));
    description->call.derived = description->in.layout.strips || description->out.layout.strips;
    /* MPI itself would not wait for the default stream to write pinned memory. */
    for (int side = 0; side < 2 && request->interposed; side++) {
        struct sc_memory *const memory = side ? &description->out.memory : &description->in.memory;
        if (memory->traits & SC_PINNED)
            *memory = (struct sc_memory){.traits = SC_PAGEABLE};
    }
    description->call.in_memory = description->in.memory;
    description->call.out_memory = description->out.memory;
    description->valid = true;
    return check_overlap(comm, description);
}
