/* What SYMMCOLL_LOG and SYMMCOLL_REPORT say about each call's path. */
#ifndef SC_REPORT_H
#define SC_REPORT_H

#include "comm.h"

/* Records the choice as the communicator's last, logs it, and counts it. */
void sc_report_call(struct sc_comm *comm, enum sc_collective collective, uint64_t size,
                    struct sc_choice choice);

void sc_report_print(void);

#endif
