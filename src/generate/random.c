/*
 * random.c
 *	  Strong randomness, drawn in bulk.
 *
 * A call of pg_strong_random() costs about as much for 10 bytes as for a few
 * thousand, and far more than everything else in making an id.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "generate/random.h"

#define POOL_IDS 800

static unsigned char pool[POOL_IDS][ULID_RANDOM_LEN];
static int	pool_left;

/*
 * The process that filled the pool.  If the postmaster has made an id, then all
 * its children inherit the same unused bytes, which they must not hand out.
 */
static int	pool_owner;

static pg_noinline void
refill_pool(void)
{
	if (!pg_strong_random(pool, sizeof(pool)))
		ereport(ERROR,
				(errcode(ERRCODE_INTERNAL_ERROR),
				 errmsg("could not generate random values")));
	pool_left = POOL_IDS;
	pool_owner = MyProcPid;
}

/* Returns ULID_RANDOM_LEN unused bytes, which are valid until the next call. */
const unsigned char *
ulid_draw_randomness(void)
{
	if (unlikely(pool_left == 0 || pool_owner != MyProcPid))
		refill_pool();
	pool_left--;
	return pool[pool_left];
}
