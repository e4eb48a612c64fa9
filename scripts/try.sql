CREATE EXTENSION ulid;
CREATE TABLE events (id ulid PRIMARY KEY DEFAULT gen_ordered_ulid(), body text,    -- or gen_ulid()
    created_at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED);
INSERT INTO events (body) SELECT 'event ' || n FROM generate_series(1, 100000) n;
SELECT * FROM events WHERE created_at >= now() - interval '1 hour' ORDER BY created_at DESC LIMIT 5;
