/* What the host (C) and the kernels (CUDA) must agree on: argument blocks, the layout of shared
 * memory, and the list of kernels. Addresses are integers, since the host never follows them. */
#ifndef SC_ABI_H
#define SC_ABI_H

#include <stdint.h>

enum {
    SC_MAX_RANKS = 16,
    SC_MAX_BLOCKS = 160,
    SC_MAX_THREADS = 384,
    SC_ONESHOT_THREADS = 512, /* which need fewer registers each */
    SC_MAX_WINDOWS = 512,
    SC_WARP = 32,
    SC_LINE = 128, /* bytes of L2 */
    SC_SECTOR = 32,
    SC_THREAD_BYTES = 128, /* what a thread of a large kernel loads in one trip to memory */
    SC_TICK_NS = 1 << 20,
    SC_TILE = 128,        /* channels that share their boxes */
    SC_ONESHOT_WIDTH = 1, /* 16-byte vectors in a parcel: see channel.cuh */
    SC_TWOHOP_WIDTH = 2,
    SC_INBOXES = 2, /* in a lane: see pipeline.cuh */
    SC_SHELVES = 3,
};

enum sc_collective { SC_ALLREDUCE, SC_REDUCE_SCATTER, SC_ALLGATHER, SC_GATHER, SC_COLLECTIVES };

/* Signed and unsigned types share a reducer, and so do min and max, and AND and OR, and the three
 * logical operations: sc_args.operand tells them apart (see reducers.cuh). */
/* NOLINTBEGIN(bugprone-macro-parentheses): Op is a template */
#define SC_EACH_NUMBER(X, op, Op)                                                                  \
    X(op##_u8, Op<uint8_t>)                                                                        \
    X(op##_u16, Op<uint16_t>)                                                                      \
    X(op##_u32, Op<uint32_t>)                                                                      \
    X(op##_u64, Op<uint64_t>)                                                                      \
    X(op##_f16, Float##Op<F16>)                                                                    \
    X(op##_bf16, Float##Op<Bf16>)                                                                  \
    X(op##_f32, Float##Op<F32>)                                                                    \
    X(op##_f64, Float##Op<F64>)
/* NOLINTEND(bugprone-macro-parentheses) */

#define SC_EACH_REDUCER(X)                                                                         \
    X(copy, Copy)                                                                                  \
    SC_EACH_NUMBER(X, sum, Sum)                                                                    \
    SC_EACH_NUMBER(X, prod, Product)                                                               \
    SC_EACH_NUMBER(X, min, Min)                                                                    \
    X(logic_u8, Logic<uint8_t>)                                                                    \
    X(logic_u16, Logic<uint16_t>)                                                                  \
    X(logic_u32, Logic<uint32_t>)                                                                  \
    X(logic_u64, Logic<uint64_t>)                                                                  \
    X(band, BitAnd)                                                                                \
    X(bxor, BitXor)

/* The reducers that multimem.ld_reduce offers and that are worth a kernel. */
#define SC_EACH_MULTIMEM_REDUCER(X)                                                                \
    X(copy, Copy)                                                                                  \
    X(sum_u32, Sum<uint32_t>)                                                                      \
    X(sum_u64, Sum<uint64_t>)                                                                      \
    X(sum_f16, FloatSum<F16>)                                                                      \
    X(sum_bf16, FloatSum<Bf16>)                                                                    \
    X(sum_f32, FloatSum<F32>)                                                                      \
    X(sum_f64, FloatSum<F64>)

#define SC_REDUCER_ENUM(name, type) SC_REDUCER_##name,
enum sc_reducer { SC_EACH_REDUCER(SC_REDUCER_ENUM) SC_REDUCERS };

/* ---- Host memory that every rank and every GPU of a team maps ---- */

enum sc_abort_cause { SC_ABORT_NONE, SC_ABORT_TIMEOUT, SC_ABORT_OVERLAP, SC_ABORT_FAILURE };

/* sc_signals.abort: the cause, the rank that gave up, and the rank that it waited for. */
#define SC_ABORT_WORD(cause, rank, missing) ((uint32_t)(cause) | (rank) << 8 | (missing) << 16)

struct sc_rank_signals {
    uint64_t done;          /* set by a blocking kernel at its end, and cleared by the host */
    uint32_t timeout_ticks; /* 0: wait for ever */
    uint32_t padding[13];
    uint32_t missing[SC_MAX_RANKS]; /* set, again and again, while a kernel waits for that rank */
    uint32_t ready[SC_MAX_RANKS];   /* copy: that rank's piece can be read */
    uint32_t taken[SC_MAX_RANKS];   /* copy: that rank has read this rank's piece */
};

struct sc_signals {
    uint32_t abort;
    uint32_t padding[15];
    struct sc_rank_signals rank[SC_MAX_RANKS];
};

/* ---- The control region: device memory of one rank, which its peers map ---- */

struct sc_block_state {
    /* Twice the last epoch used, plus one while a kernel holds the block. */
    uint64_t turn;
    uint64_t padding[15];
    uint64_t arrived[SC_MAX_RANKS];   /* the last barrier that each peer reached */
    uint64_t offers[SC_MAX_RANKS][4]; /* two packets from each peer: its input and its output */
};

struct sc_range {
    uint64_t base, bytes;
};

struct sc_window_entry {
    uint64_t multicast;           /* or 0 */
    uint64_t there[SC_MAX_RANKS]; /* this rank's part, in each peer's address space */
    uint64_t here[SC_MAX_RANKS];  /* each peer's part, in this rank's address space */
};

/* The channels of oneshot follow. */
struct sc_control {
    uint64_t finished_blocks;
    uint32_t aborted;               /* a kernel has seen sc_signals.abort */
    uint32_t consulted;             /* when one last looked, in ticks */
    uint32_t tickets[SC_MAX_RANKS]; /* for the tiles of a part, or of all: see twoshot.cuh */
    uint64_t padding[6];
    struct sc_block_state blocks[SC_MAX_BLOCKS];
    struct sc_range ranges[SC_MAX_WINDOWS];
    struct sc_window_entry windows[SC_MAX_WINDOWS];
};

/* ---- Arguments ---- */

/* Where a team's memory is. Rank r's copy of a region lies r strides after rank 0's. */
struct sc_shape {
    uint64_t signals;
    uint64_t control;
    uint64_t scratch;
    uint64_t scratch_multicast;
    uint64_t scratch_stride;
    uint32_t control_stride;
    uint32_t inbox_bytes, shelf_bytes; /* of a block's lane: see pipeline.cuh */
    uint32_t rank, ranks;
    uint32_t lane_bytes;
};

/* On each rank: a 32-bit counter per channel, then for each tile two boxes per peer. */
struct sc_channels {
    uint64_t base; /* on rank 0 */
    uint32_t stride;
    uint32_t count; /* whole tiles */
};

/* A buffer of equal parts, one per rank. A part is contiguous if row is 0, and otherwise rows of
 * `row` bytes that start `pitch` bytes apart. Only gathers have rows. */
struct sc_view {
    uint64_t base, part_stride, row, pitch;
};

struct sc_args {
    struct sc_shape team;
    struct sc_channels channels;
    struct sc_view in, out;
    uint64_t bytes; /* the vector of an all-reduce; otherwise one rank's part */
    uint64_t slice; /* one rank's part; the last parts of an all-reduce may be shorter */
    uint64_t operand;
    uint64_t own_part; /* what the blocks from number `blocks` on copy to in.base */
    uint64_t share;    /* the channels in use; in lanes, the bytes per block, part and step */
    uint64_t tidy; /* this much of each part is in whole, aligned steps; in lanes, all or none */
    uint32_t by_words; /* and the rest in whole, aligned 32-bit words */
    uint32_t steps;    /* the chunks that pass through lanes; 0 over channels */
    uint32_t tile;     /* the bytes that a block of twoshot claims at a time; or 0 */
    uint32_t tiles;    /* in a part */
    uint32_t pools;    /* one GPU has all ranks, so their tiles may go into one pool */
    uint32_t blocks;   /* of the lanes' kernels: those that meet peers */
    uint32_t collective, root;
    uint32_t padding;
    uint32_t announces;   /* the host waits for sc_rank_signals.done */
    uint32_t offers;      /* of twohop: ranks exchange offers first; see windows.cuh */
    uint32_t use_windows; /* this rank may offer its windows */
};

/* For a launch that follows a meeting on the host, and may work for several ranks. */
struct sc_hosted_args {
    struct sc_args call;
    uint64_t in[SC_MAX_RANKS], out[SC_MAX_RANKS];
    uint8_t parts[SC_MAX_RANKS];
    uint32_t part_count;
    uint32_t tidy; /* every part of every buffer starts at a sector */
};

#endif
