/*
 * options.c
 *	  The btree class has no options.  It has the function for them because the
 *	  server calls that as it opens an index, which loads the library.
 */
#include "postgres.h"

#include "access/reloptions.h"

#include "ulid.h"

PG_FUNCTION_INFO_V1(ulid_btree_options);

Datum
ulid_btree_options(PG_FUNCTION_ARGS)
{
	/* The server writes a varlena header. */
	init_local_reloptions((local_relopts *) PG_GETARG_POINTER(0), VARHDRSZ);
	PG_RETURN_VOID();
}
