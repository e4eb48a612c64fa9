/*
 * shared.c
 *	  The one monotonic sequence that all backends share.
 *
 * It is found by name, so the library need not be preloaded.  The first
 * process to ask initialises it, and the others wait for that.
 */
#include "postgres.h"

#include "miscadmin.h"
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#include "core/step.h"
#include "ulid.h"

#define SEGMENT_NAME "ulid"

typedef struct SharedSequence
{
	slock_t		mutex;
	UlidSequence seq;
} SharedSequence;

static SharedSequence *shared;

static void
init_shared(void *area)
{
	memset(area, 0, sizeof(SharedSequence));
	SpinLockInit(&((SharedSequence *) area)->mutex);
}

#if PG_VERSION_NUM >= 190000
static void
init_segment(void *area, void *arg)
{
	init_shared(area);
}
#endif

#if PG_VERSION_NUM >= 170000

static void
attach(void)
{
	bool		found;

#if PG_VERSION_NUM >= 190000
	shared = GetNamedDSMSegment(SEGMENT_NAME, sizeof(SharedSequence), init_segment, &found, NULL);
#else
	shared = GetNamedDSMSegment(SEGMENT_NAME, sizeof(SharedSequence), init_shared, &found);
#endif
}

/* A dynamic segment needs no reservation. */
void
ulid_reserve_shared(void)
{
}

#else

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
hint_at_preloading(void *arg)
{
	if (geterrcode() == ERRCODE_OUT_OF_MEMORY)
		errhint("The lock table may have used up the spare shared memory. "
				"Add \"ulid\" to shared_preload_libraries and restart the server.");
}

/*
 * The main segment keeps about 100 kB spare for late requests.  The lock table
 * grows into the same space, and never gives it back.
 */
static void
attach(void)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = hint_at_preloading};
	bool		found;

	error_context_stack = &callback;
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct(SEGMENT_NAME, sizeof(SharedSequence), &found);
	if (!found)
		init_shared(shared);
	LWLockRelease(AddinShmemInitLock);
	error_context_stack = callback.previous;
}

static void
request_space(void)
{
	if (next_request_hook)
		next_request_hook();
	RequestAddinShmemSpace(sizeof(SharedSequence));
}

static void
attach_at_startup(void)
{
	if (next_startup_hook)
		next_startup_hook();
	attach();
}

void
ulid_reserve_shared(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_space;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_at_startup;
}

#endif

/* ulid_step() on the shared sequence.  *id is its last id, even on failure. */
bool
ulid_step_shared(int64 ms, const unsigned char *randomness, Ulid *id)
{
	bool		stepped;

	if (unlikely(shared == NULL))
		attach();

	SpinLockAcquire(&shared->mutex);
	stepped = ulid_step(&shared->seq, ms, randomness);
	*id = shared->seq.last;
	SpinLockRelease(&shared->mutex);
	return stepped;
}
