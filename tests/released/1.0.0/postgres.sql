SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.seqmark_audit (
    id bigint NOT NULL,
    name_key text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL
);
CREATE TABLE public.seqmark_names (
    name_key text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.seqmark_sequences (
    name_key text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL,
    checksum bigint NOT NULL,
    stamp bigint NOT NULL
);
CREATE TABLE public.seqmark_settings (
    name_key text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL,
    checksum bigint NOT NULL
);
CREATE TABLE public.seqmark_store (
    id bigint NOT NULL,
    format bigint NOT NULL,
    identity text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    name_count bigint NOT NULL,
    audit_count bigint NOT NULL
);
CREATE TABLE public.seqmark_usage (
    name_key text NOT NULL COLLATE pg_catalog."C",
    width_ms bigint NOT NULL,
    at_ms bigint NOT NULL,
    ids bigint NOT NULL
);
INSERT INTO public.seqmark_audit VALUES (1, 'orders', '{"id":1,"at":"2026-12-25T21:17:10.017Z","actor":"ops","action":"create","sequence":"Orders","changes":[{"field":"start","from":null,"to":"1000"},{"field":"step","from":null,"to":"10"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"50"},{"field":"warn_at","from":null,"to":"2147483647"},{"field":"description","from":null,"to":"It''s \"ours\"\\\n"},{"field":"next","from":null,"to":"1000"}]}');
INSERT INTO public.seqmark_audit VALUES (2, '订单', '{"id":2,"at":"2026-12-25T21:17:10.022Z","actor":"ops","action":"create","sequence":"订单","changes":[{"field":"start","from":null,"to":"-9007199254740993"},{"field":"step","from":null,"to":"-1"},{"field":"min","from":null,"to":"-9223372036854775808"},{"field":"max","from":null,"to":"-1"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"-9007199254740993"}]}');
INSERT INTO public.seqmark_audit VALUES (3, 'wrapped', '{"id":3,"at":"2026-12-25T21:17:10.024Z","actor":"ops","action":"create","sequence":"wrapped","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"4"},{"field":"cycle","from":null,"to":"true"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (4, 'events', '{"id":4,"at":"2026-12-25T21:17:10.025Z","actor":"ops","action":"create","sequence":"events","changes":[{"field":"kind","from":null,"to":"time"},{"field":"epoch","from":null,"to":"1288834974657"},{"field":"datacenter","from":null,"to":"3"},{"field":"worker","from":null,"to":"9"},{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"2136571978948448256"}]}');
INSERT INTO public.seqmark_audit VALUES (5, 'advanced', '{"id":5,"at":"2026-12-25T21:17:10.027Z","actor":"ops","action":"create","sequence":"advanced","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (6, 'deleted', '{"id":6,"at":"2026-12-25T21:17:10.029Z","actor":"ops","action":"create","sequence":"deleted","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (7, 'rewound', '{"id":7,"at":"2026-12-25T21:17:10.03Z","actor":"ops","action":"create","sequence":"rewound","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (8, 'unused', '{"id":8,"at":"2026-12-25T21:17:10.032Z","actor":"ops","action":"create","sequence":"unused","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"auto"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (9, 'advanced', '{"id":9,"at":"2026-12-25T21:17:10.042Z","actor":"ops","action":"advance","sequence":"advanced","changes":[{"field":"tidemark","from":null,"to":"4999"},{"field":"next","from":"1","to":"5000"}]}');
INSERT INTO public.seqmark_audit VALUES (10, 'deleted', '{"id":10,"at":"2026-12-25T21:17:10.046Z","actor":"ops","action":"delete","sequence":"deleted","changes":[{"field":"start","from":"1","to":null},{"field":"step","from":"1","to":null},{"field":"min","from":"1","to":null},{"field":"max","from":"9223372036854775807","to":null},{"field":"cycle","from":"false","to":null},{"field":"block_size","from":"auto","to":null},{"field":"tidemark","from":"3","to":null},{"field":"next","from":"4","to":null}]}');
INSERT INTO public.seqmark_audit VALUES (11, 'rewound', '{"id":11,"at":"2026-12-25T21:17:10.048Z","actor":"ops","action":"rewound","sequence":"rewound","changes":[{"field":"rewound","from":null,"to":"700"}]}');
INSERT INTO public.seqmark_audit VALUES (12, '', '{"id":12,"at":"2026-12-25T21:17:10.049Z","actor":"ops","action":"set-autocreate","sequence":null,"changes":[{"field":"tmp.*","from":null,"to":"on, start 1234, block size 50"},{"field":"*","from":"off, start 1, block size auto","to":null}]}');
INSERT INTO public.seqmark_audit VALUES (13, 'row', '{"id":13,"at":"2026-12-25T21:17:10.051Z","actor":"ops","action":"create","sequence":"row","changes":[{"field":"start","from":null,"to":"1"},{"field":"step","from":null,"to":"1"},{"field":"min","from":null,"to":"1"},{"field":"max","from":null,"to":"9223372036854775807"},{"field":"cycle","from":null,"to":"false"},{"field":"block_size","from":null,"to":"1"},{"field":"counter","from":null,"to":"counters.value (last) in postgres://etl@db.invalid/dwh"},{"field":"next","from":null,"to":"1"}]}');
INSERT INTO public.seqmark_audit VALUES (14, '', '{"id":14,"at":"2026-12-25T21:17:10.051Z","actor":"ops","action":"create-token","sequence":null,"changes":[{"field":"shop","from":null,"to":"issuer for order*"}]}');
INSERT INTO public.seqmark_names VALUES ('orders');
INSERT INTO public.seqmark_names VALUES ('订单');
INSERT INTO public.seqmark_names VALUES ('wrapped');
INSERT INTO public.seqmark_names VALUES ('events');
INSERT INTO public.seqmark_names VALUES ('advanced');
INSERT INTO public.seqmark_names VALUES ('deleted');
INSERT INTO public.seqmark_names VALUES ('rewound');
INSERT INTO public.seqmark_names VALUES ('unused');
INSERT INTO public.seqmark_names VALUES ('row');
INSERT INTO public.seqmark_sequences VALUES ('unused', '{"record":{"name":"unused","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":"auto","description":"","warn_at":null},"version":1,"generation":0,"tidemark":null,"resume_at":null,"wrapped":false,"deleted":false,"rewound":null}}', 1454261371, 1798233430032341);
INSERT INTO public.seqmark_sequences VALUES ('orders', '{"record":{"name":"Orders","definition":{"start":1000,"step":10,"min":1,"max":9223372036854775807,"cycle":false,"block_size":{"fixed":50},"description":"It''s \"ours\"\\\n","warn_at":2147483647},"version":1,"generation":0,"tidemark":1020,"resume_at":null,"wrapped":false,"deleted":false,"rewound":null},"meter":{"since_ms":1798233430034,"windows":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}', 3141524961, 1798233430034196);
INSERT INTO public.seqmark_sequences VALUES ('订单', '{"record":{"name":"订单","definition":{"start":-9007199254740993,"step":-1,"min":-9223372036854775808,"max":-1,"cycle":false,"block_size":"auto","description":"","warn_at":null},"version":1,"generation":0,"tidemark":-9007199254740995,"resume_at":null,"wrapped":false,"deleted":false,"rewound":null},"meter":{"since_ms":1798233430035,"windows":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}', 1180447302, 1798233430035597);
INSERT INTO public.seqmark_sequences VALUES ('wrapped', '{"record":{"name":"wrapped","definition":{"start":1,"step":1,"min":1,"max":4,"cycle":true,"block_size":"auto","description":"","warn_at":null},"version":1,"generation":1,"tidemark":3,"resume_at":null,"wrapped":true,"deleted":false,"rewound":null},"meter":{"since_ms":1798233430036,"windows":[[1798233420000,6,0],[1798233420000,6,0],[1798232400000,6,0],[1798070400000,6,0]]}}', 3875148935, 1798233430038200);
INSERT INTO public.seqmark_sequences VALUES ('events', '{"record":{"name":"events","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":"auto","description":"","warn_at":null,"layout":{"epoch_ms":1288834974657,"datacenter":3,"worker":9}},"version":1,"generation":0,"tidemark":2136571979002974210,"resume_at":null,"wrapped":false,"deleted":false,"rewound":null},"meter":{"since_ms":1798233430039,"windows":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}', 2043583077, 1798233430039472);
INSERT INTO public.seqmark_sequences VALUES ('advanced', '{"record":{"name":"advanced","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":"auto","description":"","warn_at":null},"version":2,"generation":0,"tidemark":4999,"resume_at":5000,"wrapped":false,"deleted":false,"rewound":null}}', 3105806686, 1798233430042012);
INSERT INTO public.seqmark_sequences VALUES ('deleted', '{"record":{"name":"deleted","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":"auto","description":"","warn_at":null},"version":2,"generation":0,"tidemark":3,"resume_at":null,"wrapped":false,"deleted":true,"rewound":null},"meter":{"since_ms":1798233430040,"windows":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}', 1725866004, 1798233430046115);
INSERT INTO public.seqmark_sequences VALUES ('rewound', '{"record":{"name":"rewound","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":"auto","description":"","warn_at":null},"version":2,"generation":0,"tidemark":null,"resume_at":null,"wrapped":false,"deleted":false,"rewound":{"generation":0,"tidemark":700}}}', 3521089497, 1798233430048307);
INSERT INTO public.seqmark_sequences VALUES ('row', '{"record":{"name":"row","definition":{"start":1,"step":1,"min":1,"max":9223372036854775807,"cycle":false,"block_size":{"fixed":1},"description":"","warn_at":null,"counter":{"url":"postgres://etl@db.invalid/dwh","password":"s3cret","kind":"last","schema":null,"table":"counters","column":"value","key_column":null,"key":null}},"version":1,"generation":0,"tidemark":null,"resume_at":null,"wrapped":false,"deleted":false,"rewound":null}}', 2612078213, 1798233430051612);
INSERT INTO public.seqmark_settings VALUES ('rules', '{"list":[{"pattern":"tmp.*","enabled":true,"start":1234,"block_size":{"fixed":50}}],"version":2}', 2608087440);
INSERT INTO public.seqmark_settings VALUES ('tokens', '[{"token":{"name":"shop","role":"issuer","patterns":["order*"],"created_at":"2026-12-25T21:17:10Z"},"hash":"6d2a24f94233eca9405a2d4a48be69c26d2fc442ebdbdbab3a6f40e19a074ef2","mysql_hash":"efeca37fdce64f5d0dc133e2cb3eb39232e1afbe"}]', 4069164909);
INSERT INTO public.seqmark_store VALUES (1, 1, '6e8ea7e1ad9a92477faa615278108e75', 1798233430051612, 9, 14);
ALTER TABLE ONLY public.seqmark_audit
    ADD CONSTRAINT seqmark_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.seqmark_names
    ADD CONSTRAINT seqmark_names_pkey PRIMARY KEY (name_key);
ALTER TABLE ONLY public.seqmark_sequences
    ADD CONSTRAINT seqmark_sequences_pkey PRIMARY KEY (name_key);
ALTER TABLE ONLY public.seqmark_settings
    ADD CONSTRAINT seqmark_settings_pkey PRIMARY KEY (name_key);
ALTER TABLE ONLY public.seqmark_store
    ADD CONSTRAINT seqmark_store_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.seqmark_usage
    ADD CONSTRAINT seqmark_usage_pkey PRIMARY KEY (name_key, width_ms, at_ms);
CREATE INDEX seqmark_audit_by_name ON public.seqmark_audit USING btree (name_key, id);
CREATE INDEX seqmark_sequences_by_stamp ON public.seqmark_sequences USING btree (stamp);
