/* src/board.c: meetings in two slots, among calls that do not meet. In each call all ranks meet; or
 * none does; or rank 0 goes to MPI, which makes the meeting void; or rank 0 alone meets, as when it
 * refuses a stream call, and then the team must abort. The other ranks' calls are interposed.
 *
 * -DBREAK=1: one slot instead of two.  -DBREAK=2: a rank does not say that it has passed a call. */
#define N 3
#define CALLS 4

#if BREAK == 1
#define SLOT(rank) ((rank) * 2)
#else
#define SLOT(rank) ((rank) * 2 + meetings % 2)
#endif
#define POSTED(rank) (posted[SLOT(rank)] == call)

mtype = { all, none, host, alone };
mtype who[CALLS + 1];
byte post[N * 2], posted[N * 2], passed[N], in_mpi;
bool aborted, mistaken;

proctype rank(byte me) {
    byte call, meetings, peer;
    for (call : 1 .. CALLS) {
        if
        :: who[call] == all || who[call] == (me == 0 -> alone : host) ->
            meetings++;
            post[SLOT(me)] = call;
            posted[SLOT(me)] = call;
            mistaken = mistaken || who[call] == alone;
            for (peer : 0 .. N - 1) {
                if
                :: POSTED(peer)
                :: aborted -> goto done
                :: passed[peer] >= call ->
                    if
                    :: POSTED(peer)
                    :: !POSTED(peer) && me != 0 && in_mpi >= call && !POSTED(0) ->
                        assert(mistaken || who[call] == host); meetings--; goto next
                    :: else -> assert(mistaken); aborted = true; goto done
                    fi
                fi
            }
            assert(who[call] == all);
            for (peer : 0 .. N - 1) { assert(mistaken || post[SLOT(peer)] == call) }
        :: else ->
            if
            :: who[call] == host -> in_mpi = call
            :: else
            fi;
#if BREAK != 2
            passed[me] = call
#endif
        fi;
next:
        assert(me != 0 || who[call] != alone)
    }
done:
    skip
}

init {
    byte call;
    atomic {
        for (call : 1 .. CALLS) {
            if :: who[call] = all :: who[call] = none :: who[call] = host :: who[call] = alone fi
        }
        run rank(0); run rank(1); run rank(2)
    }
}
