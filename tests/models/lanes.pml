/* kernels/pipeline.cuh, windows.cuh and meet.cuh: the lanes, offers and barriers of BLOCKS blocks
 * on two ranks, over calls whose grids, lengths and windows differ. Offers are stamped with an epoch
 * that wraps at WRAP. A rank starts a call once all its blocks have ended the one before. A call of
 * no chunks goes over channels, whose round counts as a barrier.
 *
 * -DBREAK=1: two shelves instead of three.  -DBREAK=2: no barrier at the end of twoshot. */
#define N 2
#define BLOCKS 2
#define CALLS 3
#define WRAP 3

#if BREAK == 1
#define SHELVES 2
#else
#define SHELVES 3
#endif
#define OF(rank) ((rank) * BLOCKS + block)

byte grid[CALLS], chunks[CALLS];
bit window[CALLS * N];
byte ended[N * BLOCKS];      /* the calls that each block has ended */
byte arrived[N * BLOCKS];    /* written by the peer */
byte heard[N * BLOCKS];      /* the peer's last round over channels */
byte inbox[N * BLOCKS * 2], shelf[N * BLOCKS * 3]; /* the epoch for which the peer wrote it */
byte offer_stamp[N * BLOCKS], offer_call[N * BLOCKS];
bit offer[N * BLOCKS];
bool aborted;

inline await(condition) {
    if
    :: condition
    :: atomic { aborted || (me == 0 && block == 0 && call == 1) -> aborted = true; goto done }
    fi
}

proctype run_block(byte me; byte block) {
    byte call, epoch, step;
    bit mapped;
    for (call : 0 .. CALLS - 1) {
        await(ended[me * BLOCKS] >= call && ended[me * BLOCKS + 1] >= call);
        if
        :: block < grid[call] ->
            atomic {
                offer[OF(1 - me)] = window[call * N + me];
                offer_stamp[OF(1 - me)] = (epoch + 1) % WRAP;
                offer_call[OF(1 - me)] = call
            }
            mapped = 0;
            if
            :: window[call * N + me] ->
                await(offer_stamp[OF(me)] == (epoch + 1) % WRAP);
                atomic { assert(offer_call[OF(me)] == call); mapped = offer[OF(me)] }
            :: else
            fi;
            if
            :: mapped ->
                /* The peer's buffers may be touched only while it is inside this call. */
                assert(aborted || ended[OF(1 - me)] == call);
                epoch++;
#if BREAK != 2
                arrived[OF(1 - me)] = epoch;
                await(arrived[OF(me)] >= epoch)
#endif
            :: !mapped && chunks[call] == 0 ->
                epoch++;
                heard[OF(1 - me)] = epoch;
                await(heard[OF(me)] >= epoch)
            :: else ->
                for (step : 1 .. chunks[call]) {
                    atomic {
                        inbox[OF(1 - me) * 2 + (epoch + 1) % 2] = epoch + 1;
                        shelf[OF(1 - me) * 3 + (epoch + 1) % SHELVES] = epoch + 1
                    }
                    arrived[OF(1 - me)] = epoch + 1;
                    assert(step == 1 || shelf[OF(me) * 3 + epoch % SHELVES] == epoch);
                    epoch++;
                    await(arrived[OF(me)] >= epoch);
                    assert(inbox[OF(me) * 2 + epoch % 2] == epoch)
                }
                assert(shelf[OF(me) * 3 + epoch % SHELVES] == epoch)
            fi
        :: else
        fi;
        ended[OF(me)] = call + 1
    }
done:
    skip
}

init {
    byte call;
    atomic {
        for (call : 0 .. CALLS - 1) {
            grid[call] = 2 - call % 2;
            if
            :: chunks[call] = 2
            :: chunks[call] = 0; window[call * N + 1] = 1
            :: chunks[call] = 1; window[call * N] = 1
            :: window[call * N] = 1; window[call * N + 1] = 1
            fi
        }
        run run_block(0, 0); run run_block(0, 1); run run_block(1, 0); run run_block(1, 1)
    }
}
