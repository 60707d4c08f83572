/* A trial: one call with fresh inputs, poisoned outputs and guard bytes, checked to the bit. */
#ifndef TRIAL_H
#define TRIAL_H

#include "reference.h"

enum kind { PLAIN, ALLOCATED, REGISTERED, POOLED, MANAGED, PINNED, PAGEABLE, KINDS };
enum interface { BLOCKING, ENQUEUE, GRAPH, OVERLAP, INTERFACES };

/* A communicator with a stream, and memory of each kind, made when first needed. */
struct rig {
    MPI_Comm comm;
    int rank, size;
    CUstream stream;
    size_t bytes; /* of each kind */
    char *memory[KINDS];
    size_t used[KINDS];
    uint64_t trials;
};

/* As comm_open; false on the ranks that are left out. Every rank of the job calls rig_close. */
bool rig_open(struct rig *rig, int size, const char *hints, size_t bytes);
void rig_adopt(struct rig *rig, MPI_Comm comm, size_t bytes);
void rig_close(struct rig *rig);

/* Collective. Makes the two kinds that are windows. */
void rig_add_windows(struct rig *rig);
void rig_force(const struct rig *rig, const char *algorithm);

/* How often the first of the scratch's channels has been used. */
uint32_t rig_channel_rounds(const struct rig *rig);

struct trial {
    enum sc_collective collective;
    enum interface interface;
    struct recipe recipe; /* its seed is set by trial_prepare */
    MPI_Datatype *handle; /* another name for the type, or NULL */
    size_t count;
    int root;
    bool in_place;
    /* These may differ between ranks. */
    enum kind in_kind, out_kind;
    size_t in_offset, out_offset;

    /* Set by trial_prepare. */
    struct call call;
    char *in, *out;
    size_t in_bytes, out_bytes;
};

/* A float sum on ordinary device memory. */
struct trial trial_of(enum sc_collective collective, enum interface interface, size_t count);

/* The same trial, with both buffers of this kind. */
struct trial trial_on(enum kind kind, struct trial trial);

/* Takes buffers, which stay the trial's until rig_recycle, and fills them. */
void trial_prepare(struct rig *rig, struct trial *trial);
void trial_refill(struct rig *rig, struct trial *trial);
void trial_verify(const struct rig *rig, const struct trial *trial);

/* The output is as trial_prepare left it. */
void trial_verify_untouched(const struct rig *rig, const struct trial *trial);
void rig_recycle(struct rig *rig);

/* Makes the call through the trial's interface, and waits for it. */
void trial_call(const struct rig *rig, const struct trial *trial);

/* All of the above. */
void trial_run(struct rig *rig, struct trial trial);

/* Any call that the kernels serve, of up to `most_bytes`, on the first `kinds` kinds of memory. */
struct trial trial_draw(const struct rig *rig, size_t most_bytes, enum kind kinds);

#endif
