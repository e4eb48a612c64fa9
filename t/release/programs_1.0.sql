-- What an application of version 1.0 does.  It leaves nothing behind.
SET search_path = public, ext;
SELECT id, id::uuid, id::bytea, id::timestamptz, id::timestamp, ulid_epoch_ms(id), ulid_randomness(id),
	ulid_hash(id), ulid_hash_extended(id, 7), ulid_send(id), ulid_is_valid(id::text)
FROM CAST('01htqw311n1kr5g0y75m3ef00h' AS ulid) id;
SELECT ulid_min(t), ulid_max(t), t::ulid, make_ulid(t, '0123456789'),
	gen_ulid(t)::timestamptz, gen_monotonic_ulid(t)::timestamptz,
	ulid_before_min(t, true), ulid_before_max(t, true), ulid_after_min(t, false), ulid_after_max(t, false)
FROM CAST('2024-01-02' AS timestamptz) t;
SELECT gen_ulid() > now() - interval '1 s', gen_monotonic_ulid() < gen_monotonic_ulid(),
	gen_shared_monotonic_ulid() < gen_shared_monotonic_ulid();
SELECT count(*), min(id)::timestamptz, max(id)::timestamptz
	FROM events WHERE id BETWEEN date '2024-01-02' AND date '2024-01-03';
SELECT created_at FROM events WHERE created_at::date = '2024-01-02' ORDER BY created_at DESC LIMIT 2;
