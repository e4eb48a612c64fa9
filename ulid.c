/*
 * ulid.c
 *	  The module: what happens when a process loads the library.
 */
#include "postgres.h"

#include "generate/generate.h"
#include "planner/planner.h"

PG_MODULE_MAGIC_EXT(.name = "ulid",.version = ULID_VERSION);

void
_PG_init(void)
{
	static const UlidArea *const areas[] = {&ulid_sequence_area, &ulid_feed_area, NULL};

	ulid_reserve(areas);
	ulid_install_planner_hooks();
}
