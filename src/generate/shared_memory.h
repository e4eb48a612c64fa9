/*
 * shared_memory.h
 *	  Memory that all backends share.
 */
#ifndef ULID_SHARED_MEMORY_H
#define ULID_SHARED_MEMORY_H

/*
 * An area lasts until the server stops, so it outlives a library that is
 * replaced by an update.  If you change an area's layout, give it a new name.
 * Sessions with the old library will then go on using the old area.
 */
typedef struct UlidArea
{
	const char *name;
	size_t		(*size) (void);
	void		(*init) (void *memory);
} UlidArea;

extern void *ulid_attach(const UlidArea *area);
extern void ulid_reserve(const UlidArea *const *areas);

#endif							/* ULID_SHARED_MEMORY_H */
