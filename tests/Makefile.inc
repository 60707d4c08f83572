# The simulator. -rpath makes libtool build a shared library; it is never installed.
check_LTLIBRARIES = %D%/sim/libcuda.la
%C%_sim_libcuda_la_SOURCES = %D%/sim/control.h %D%/sim/coroutine.c %D%/sim/coroutine.h \
	%D%/sim/device.c %D%/sim/events.c \
	%D%/sim/fibers.c %D%/sim/fibers.h %D%/sim/graphs.c %D%/sim/kernels_large.cpp \
	%D%/sim/kernels_small.cpp %D%/sim/memory.c %D%/sim/operations.c %D%/sim/primitives.hpp \
	%D%/sim/ranges.c %D%/sim/sim.h \
	%D%/sim/streams.c %D%/sim/streams.h %D%/sim/vmm.c src/arithmetic.c src/reduction.c
%C%_sim_libcuda_la_LDFLAGS = -rpath /nowhere -version-info 1 -Wl,-Bsymbolic

# The MPI tests link the library statically, to see the calls that it makes.
check_PROGRAMS += %D%/mpi/suite
%C%_mpi_suite_SOURCES = %D%/mpi/case_datatypes.c %D%/mpi/case_errors.c %D%/mpi/case_graphs.c \
	%D%/mpi/case_groups.c %D%/mpi/case_lifetime.c %D%/mpi/case_memory.c %D%/mpi/case_ragged.c \
	%D%/mpi/case_results.c %D%/mpi/case_streams.c %D%/mpi/case_tuning.c %D%/mpi/probes.c \
	%D%/mpi/probes.h %D%/mpi/reference.c %D%/mpi/reference.h %D%/mpi/suite.c %D%/mpi/suite.h \
	%D%/mpi/trial.c %D%/mpi/trial.h
%C%_mpi_suite_LDADD = tools/libtools.la mpi_glue/libglue.la src/libengine.la -lm
probed = malloc calloc realloc mmap shm_open posix_fallocate getrandom socket bind listen connect \
	accept4 getsockopt sendmsg recvmsg PMPI_Allreduce
%C%_mpi_suite_LDFLAGS = $(probed:%=-Wl,--wrap=%)

scripts = %D%/results.test %D%/memory.test %D%/streams.test %D%/errors.test %D%/lifetime.test \
	%D%/groups.test %D%/big.test %D%/machines.test %D%/failures.test %D%/preload.test \
	%D%/fortran.test %D%/tools.test %D%/tuning.test %D%/compare.test %D%/examples.test \
	%D%/models.test %D%/soak.test
TESTS = $(scripts)
EXTRA_DIST += $(scripts) %D%/launch.sh %D%/models
AM_TESTS_ENVIRONMENT = export MPIEXEC='$(MPIEXEC)' builddir='$(abs_builddir)' srcdir='$(abs_srcdir)';

if HAVE_CHECK
check_PROGRAMS += %D%/unit/unit
TESTS += %D%/unit/unit
%C%_unit_unit_SOURCES = %D%/unit/arithmetic.c %D%/unit/hostmap.c %D%/unit/main.c \
	%D%/unit/planning.c %D%/unit/settings.c %D%/unit/strips.c %D%/unit/topology.c \
	%D%/unit/tuning.c %D%/unit/unit.h
%C%_unit_unit_LDADD = src/libengine.la $(CHECK_LIBS) -lm
endif

# Programs that stand for a user's.
check_LTLIBRARIES += %D%/programs/libdevice.la
%C%_programs_libdevice_la_SOURCES = %D%/programs/device.c %D%/programs/device.h
device_libraries = %D%/programs/libdevice.la src/libengine.la
EXTRA_DIST += %D%/programs/device.inc

check_PROGRAMS += %D%/programs/c %D%/programs/linked
%C%_programs_c_SOURCES = %D%/programs/program.c
%C%_programs_c_LDADD = $(device_libraries)
%C%_programs_linked_SOURCES = %D%/programs/program.c
%C%_programs_linked_LDADD = libsymmcoll-preload.la $(device_libraries)

check_PROGRAMS += %D%/programs/soak
%C%_programs_soak_SOURCES = %D%/programs/soak.cu
%C%_programs_soak_LDADD = $(example_libraries) -lstdc++

if HAVE_FORTRAN
check_PROGRAMS += %D%/programs/mpif %D%/programs/use_mpi %D%/programs/use_mpi_f08 \
	%D%/programs/binding
%C%_programs_mpif_SOURCES = %D%/programs/program_fortran.F90
%C%_programs_mpif_FCFLAGS = -DBINDING=77
%C%_programs_mpif_LDADD = $(device_libraries)
%C%_programs_use_mpi_SOURCES = %D%/programs/program_fortran.F90
%C%_programs_use_mpi_FCFLAGS = -DBINDING=90
%C%_programs_use_mpi_LDADD = $(device_libraries)
%C%_programs_use_mpi_f08_SOURCES = %D%/programs/program_fortran.F90
%C%_programs_use_mpi_f08_FCFLAGS = -DBINDING=2008
%C%_programs_use_mpi_f08_LDADD = $(device_libraries)
%C%_programs_binding_SOURCES = %D%/programs/binding.F90
%C%_programs_binding_LDADD = libsymmcoll-fortran.la libsymmcoll.la $(device_libraries)
%D%/programs/binding.$(OBJEXT): symmcoll.mod
endif
