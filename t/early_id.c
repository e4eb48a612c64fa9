/*
 * early_id.c
 *	  A library that makes an id when preloaded, which fills the postmaster's
 *	  pool of randomness.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	DirectFunctionCall1((PGFunction) load_external_function("ulid", "gen_ulid_at", true, NULL),
						Int64GetDatum(0));
}
