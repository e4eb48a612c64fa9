/*
 * next_epoch.c
 *	  A library that skips almost a whole epoch of transaction ids when loaded, so
 *	  that the last few of them lie just ahead again.
 */
#include "postgres.h"

#include "access/transam.h"
#include "fmgr.h"

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#endif

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	const uint64 skipped = (UINT64CONST(1) << 32) - 2;

	TransamVariables->nextXid.value += skipped;
	TransamVariables->latestCompletedXid.value += skipped;
	TransamVariables->xactCompletionCount++;
}
