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

EXTRA_CLEAN = test/unit test/fuzz bench/codec tmp_check

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ULID_HEADERS = $(wildcard $(srcdir)/*.h)

$(OBJS): $(ULID_HEADERS)

# The codec and the monotonic step, without a server
test/unit: test/unit.c test/reference.h crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(srcdir) -o $@ $(filter %.c,$^)

unitcheck: test/unit
	test/unit

FUZZ_SECONDS ?= 20

test/fuzz: test/fuzz.c test/reference.h crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-I$(srcdir) -o $@ $(filter %.c,$^)

fuzzcheck: test/fuzz
	test/fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=80 -dict=$(srcdir)/test/fuzz.dict

# Tests that start servers of their own; needs "make install" first.  Not in
# TAP_TESTS, so that "make installcheck" asks for nothing but a server.
PROVE_TESTS ?= t/*.pl
TESTDIR ?= $(CURDIR)

tapcheck:
	rm -rf '$(TESTDIR)/tmp_check'
	cd $(srcdir) && PATH="$(bindir):$$PATH" PG_REGRESS='$(top_builddir)/src/test/regress/pg_regress' \
		TESTDIR='$(TESTDIR)' TESTDATADIR='$(TESTDIR)/tmp_check' TESTLOGDIR='$(TESTDIR)/tmp_check/log' \
		prove -I $(top_srcdir)/src/test/perl -I t/lib $(PROVE_FLAGS) $(PROVE_TESTS)

bench/codec: bench/codec.c crockford.c $(ULID_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(srcdir) -o $@ $(filter %.c,$^)

# On a throwaway server; BENCH_ARGS=--help lists the options.
bench: bench/codec
	bench/codec
	PG_CONFIG='$(PG_CONFIG)' $(srcdir)/scripts/bench $(BENCH_ARGS)

# The source archive for PGXN, from the last commit
DISTNAME = ulid-$(shell sed -n 's/^  "version": "\(.*\)",/\1/p' $(srcdir)/META.json)

dist:
	git -C $(srcdir) archive --prefix=$(DISTNAME)/ -o $(CURDIR)/$(DISTNAME).zip HEAD

.PHONY: unitcheck fuzzcheck tapcheck bench dist
