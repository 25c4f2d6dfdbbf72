UPDATE counters SET value = value + 1 WHERE name = 's0' RETURNING value;
