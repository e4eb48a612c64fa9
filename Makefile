EXTENSION = ulid
MODULE_big = ulid
DATA = ulid--1.0.sql
PGFILEDESC = "ulid - identifiers that sort by creation time"

OBJS = \
	$(WIN32RES) \
	crockford.o \
	ulid.o \
	ulid_bounds.o \
	ulid_cast.o \
	ulid_gen.o \
	ulid_gin.o \
	ulid_gist.o \
	ulid_plan.o \
	ulid_random.o \
	ulid_selfuncs.o \
	ulid_sort.o \
	ulid_syntax.o \
	ulid_time.o

REGRESS = setup catalog io copy casts generate compare indexes queries \
	exclusion time_results time_plans estimates sweep
REGRESS_OPTS = --encoding=UTF8 --no-locale

EXTRA_CLEAN = test/unit

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard $(srcdir)/*.h)

# The codec and the monotonic step, without a server
test/unit: test/unit.c test/reference.h crockford.c $(wildcard $(srcdir)/*.h)
	$(CC) $(CFLAGS) -I$(srcdir) -o $@ $(filter %.c,$^)

unitcheck: test/unit
	test/unit

# Tests that start servers of their own; needs "make install" first.  Not in
# TAP_TESTS, so that "make installcheck" asks for nothing but a server.
PROVE_TESTS ?= t/*.pl
TESTDIR ?= $(CURDIR)

tapcheck:
	rm -rf '$(TESTDIR)/tmp_check'
	cd $(srcdir) && PATH="$(bindir):$$PATH" PG_REGRESS='$(top_builddir)/src/test/regress/pg_regress' \
		TESTDIR='$(TESTDIR)' TESTDATADIR='$(TESTDIR)/tmp_check' TESTLOGDIR='$(TESTDIR)/tmp_check/log' \
		prove -I $(top_srcdir)/src/test/perl -I t/lib $(PROVE_FLAGS) $(PROVE_TESTS)

.PHONY: unitcheck tapcheck
