BEGIN;
UPDATE counters SET value = value + 1 WHERE name = 's0' RETURNING value \gset
INSERT INTO ledger VALUES (:value, gen_random_uuid(), now(), 'till');
COMMIT;
