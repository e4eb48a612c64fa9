/*
 * ulid.c
 *	  The module: what happens when a process loads the library.
 */
#include "postgres.h"

#include "planner/planner.h"

PG_MODULE_MAGIC_EXT(.name = "ulid",.version = ULID_VERSION);

void
_PG_init(void)
{
	ulid_reserve_shared();
	ulid_install_planner_hooks();
}
