-- What an application of version 1.2 does besides.  It leaves nothing behind.
BEGIN;
SELECT ulid_from_prefixed('order_01HTQW311N1KR5G0Y75M3EF00H', 'order_'), ulid_day_boundary('2024-01-02', false),
	ulid_day_boundary('2024-01-02', true, 'Asia/Tokyo'),
		ulid_boundary_uuid(ulid_boundary(timestamptz '2024-01-02', false), true);
SELECT count(*), min(created_at) FROM events WHERE created_at::date = '2024-01-02';
CREATE TABLE outbox (id ulid PRIMARY KEY DEFAULT gen_feed_ulid());
INSERT INTO outbox DEFAULT VALUES;
SELECT count(*) FROM outbox WHERE id < ulid_feed_horizon();
ROLLBACK;
