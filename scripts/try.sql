CREATE EXTENSION ulid;
CREATE TABLE events (id ulid PRIMARY KEY DEFAULT gen_ulid(), body text);
INSERT INTO events (body) SELECT 'e' || g FROM generate_series(1, 1000000) g;
SELECT id, id::timestamptz, id::uuid FROM events WHERE id >= ulid_min(now() - interval '1 hour') LIMIT 5;
