/*
 * ulid.c
 *	  The module: what happens when a process loads the library.
 */
#include "postgres.h"

#include "feed/feed.h"
#include "planner/planner.h"

PG_MODULE_MAGIC_EXT(.name = "ulid",.version = ULID_VERSION);

/* Catalogs before 1.3 name these two, and pg_upgrade must find them. */
PG_FUNCTION_INFO_V1(ulid_restate);
PG_FUNCTION_INFO_V1(ulid_boundary_joinsel);

Datum
ulid_restate(PG_FUNCTION_ARGS)
{
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

Datum
ulid_boundary_joinsel(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);
}

void
_PG_init(void)
{
	static const UlidArea *const areas[] = {&ulid_sequence_area, &ulid_counters_area, &ulid_feed_area, NULL};

	ulid_reserve(areas);
	ulid_watch_tables();
	ulid_install_planner_hooks();
}
