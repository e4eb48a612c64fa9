/*
 * compat.h
 *	  Every difference between the supported server versions.
 *
 * The other files are written for the newest server.
 */
#ifndef ULID_COMPAT_H
#define ULID_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "ulid needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
/* Without soft errors, every error is thrown. */
#define errsave(context, ...) \
	do { (void) (context); ereport(ERROR, __VA_ARGS__); } while (0)
#endif

/*
 * Find a piece of shared memory by name, without having been preloaded.  The
 * first process to ask runs init() on it, and the others wait for that.
 */
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"

static inline void *
ulid_attach_shared(const char *name, size_t size, void (*init) (void *))
{
	bool		found;

	return GetNamedDSMSegment(name, size, init, &found);
}
#else
#include "storage/lwlock.h"
#include "storage/shmem.h"

static inline void *
ulid_attach_shared(const char *name, size_t size, void (*init) (void *))
{
	bool		found;
	void	   *area;

	/* The main segment keeps about 100 kB spare for small late requests. */
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	area = ShmemInitStruct(name, size, &found);
	if (!found)
		init(area);
	LWLockRelease(AddinShmemInitLock);
	return area;
}
#endif

#endif							/* ULID_COMPAT_H */
