/*
 * no_spare_memory.c
 *	  A library that uses up the server's spare shared memory when loaded.  The
 *	  lock table does that too, but how much it leaves depends on the settings.
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/shmem.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	while (ShmemAllocNoError(1) != NULL)
		continue;
}
