/*
 * ulid.c
 *	  The module: what happens when a process loads the library.
 */
#include "postgres.h"

#include "feed/feed.h"
#include "generate/generators.h"
#include "planner/planner.h"

PG_MODULE_MAGIC_EXT(.name = "ulid",.version = ULID_VERSION);

/*
 * The catalog of an older release names these two functions until its database
 * is updated, and pg_upgrade fails if the library lacks them.  The first marked
 * a condition for the planner, and the second estimated a join on a boundary.
 */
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

/*
 * Unless the library is preloaded, this runs when a session first needs one of
 * its functions.  That can be in the middle of planning or running a query.
 */
void
_PG_init(void)
{
	static const UlidArea *const areas[] = {
		&ulid_sequence_area,
		&ulid_counters_area,
		&ulid_notes_area,
		NULL
	};

	ulid_reserve(areas);
	ulid_watch_tables();
	ulid_install_planner_hooks();
}
