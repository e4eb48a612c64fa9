-- What an application of version 1.1 does besides.  It leaves nothing behind.
BEGIN;
SET LOCAL ulid.enable_time_rewrite = on;
SELECT gen_ordered_ulid() < gen_ordered_ulid(), gen_ordered_ulid('2024-01-02')::timestamptz,
	ulid_boundary(timestamptz '2024-01-02', true), ulid_boundary_utc(date '2024-01-02', false);
SELECT id::timestamptz AS made FROM parts WHERE id::timestamptz < '2024-01-02 00:02' ORDER BY 1 DESC LIMIT 3;

CREATE TABLE logs (id ulid PRIMARY KEY) PARTITION BY RANGE (id);
SELECT * FROM ulid_create_partitions('logs', 'day', until => '2024-01-04', since => '2024-01-01', zone => 'Asia/Tokyo');
SELECT * FROM ulid_drop_partitions('logs', older_than => '2024-01-03');
SELECT * FROM ulid_partitions(parent => 'logs');

-- As a migration tool that has its own transaction
CREATE TABLE orders (id uuid PRIMARY KEY);
CREATE TABLE lines (id uuid REFERENCES orders);
INSERT INTO orders VALUES ('018eafc1-8435-0cf0-5803-c72d06e78011');
INSERT INTO lines TABLE orders;
SELECT s FROM ulid_conversion_sql(relation => 'orders', column_name => 'id') s
	WHERE s NOT IN ('BEGIN;', 'COMMIT;') \gexec
TABLE lines;
ALTER EVENT TRIGGER ulid_warn_of_string_keys DISABLE;
ROLLBACK;
