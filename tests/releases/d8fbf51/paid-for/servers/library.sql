SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.annotations (
    arrival bigint NOT NULL,
    resource_id text NOT NULL,
    job_id text NOT NULL,
    id text NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL,
    annotation json NOT NULL
);
CREATE SEQUENCE public.annotations_arrival_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.annotations_arrival_seq OWNED BY public.annotations.arrival;
CREATE TABLE public.answers (
    id bigint NOT NULL,
    resource_id text NOT NULL,
    question text NOT NULL,
    piece text NOT NULL,
    answer text NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL,
    written bigint NOT NULL
);
CREATE SEQUENCE public.answers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.answers_id_seq OWNED BY public.answers.id;
CREATE TABLE public.chunk_terms (
    chunk_id bigint NOT NULL,
    language text NOT NULL,
    length integer NOT NULL,
    draw integer NOT NULL,
    words text NOT NULL
);
CREATE TABLE public.chunk_texts (
    chunk_id bigint NOT NULL,
    text bytea NOT NULL
);
CREATE TABLE public.chunk_vectors (
    chunk_id bigint NOT NULL,
    vector real[] NOT NULL
);
CREATE TABLE public.chunk_words (
    rowid bigint NOT NULL,
    words tsvector NOT NULL
);
CREATE TABLE public.chunks (
    id bigint NOT NULL,
    resource_id text NOT NULL,
    own_start integer NOT NULL,
    own_end integer NOT NULL,
    span_start integer NOT NULL,
    span_end integer NOT NULL,
    page integer
);
CREATE SEQUENCE public.chunks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.chunks_id_seq OWNED BY public.chunks.id;
CREATE TABLE public.contents (
    resource_id text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.entity_lists (
    project bytea NOT NULL,
    stamp text NOT NULL,
    entities bytea NOT NULL,
    members bytea NOT NULL
);
CREATE TABLE public.exports (
    id text NOT NULL,
    resource_id text NOT NULL,
    held json NOT NULL
);
CREATE TABLE public.job_events (
    arrival bigint NOT NULL,
    id text NOT NULL,
    job_id text NOT NULL,
    resource_id text,
    name text NOT NULL,
    event json NOT NULL
);
CREATE SEQUENCE public.job_events_arrival_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.job_events_arrival_seq OWNED BY public.job_events.arrival;
CREATE TABLE public.mention_lists (
    resource_id text NOT NULL,
    stamp text NOT NULL,
    mentions bytea NOT NULL
);
CREATE TABLE public.ocr_pages (
    resource_id text NOT NULL,
    options text NOT NULL,
    page integer NOT NULL,
    result bytea NOT NULL
);
CREATE TABLE public.parsed (
    resource_id text NOT NULL,
    text bytea NOT NULL,
    layout bytea,
    details json
);
CREATE TABLE public.projects (
    name bytea NOT NULL,
    created timestamp with time zone NOT NULL,
    embedder text,
    expires_at timestamp with time zone,
    extends_by double precision,
    purge_began timestamp with time zone,
    purge_ended timestamp with time zone
);
CREATE TABLE public.readings (
    resource_id text NOT NULL,
    details json NOT NULL,
    stands_for text
);
CREATE TABLE public.resources (
    id text NOT NULL,
    project bytea NOT NULL,
    name bytea NOT NULL,
    name_digest text NOT NULL,
    media_type text NOT NULL,
    size bigint NOT NULL,
    created timestamp with time zone NOT NULL,
    superseded_by text,
    stage text DEFAULT 'Uploaded'::text NOT NULL,
    last_error text,
    withheld text,
    is_searched boolean DEFAULT false NOT NULL
);
CREATE TABLE public.reviews (
    serial bigint NOT NULL,
    id text NOT NULL,
    project bytea NOT NULL,
    resource_id text,
    action text NOT NULL,
    part_of text,
    is_undone boolean NOT NULL,
    review json NOT NULL
);
CREATE SEQUENCE public.reviews_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.reviews_serial_seq OWNED BY public.reviews.serial;
CREATE TABLE public.semiont_jobs_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.term_counts (
    resource_id text NOT NULL,
    language text NOT NULL,
    chunks integer NOT NULL,
    terms bigint NOT NULL
);
CREATE TABLE public.tokens (
    id text NOT NULL,
    digest text NOT NULL,
    kind text NOT NULL,
    project bytea NOT NULL,
    user_name bytea NOT NULL,
    max_cost double precision,
    created timestamp with time zone NOT NULL,
    revoked timestamp with time zone
);
ALTER TABLE ONLY public.annotations ALTER COLUMN arrival SET DEFAULT nextval('public.annotations_arrival_seq'::regclass);
ALTER TABLE ONLY public.answers ALTER COLUMN id SET DEFAULT nextval('public.answers_id_seq'::regclass);
ALTER TABLE ONLY public.chunks ALTER COLUMN id SET DEFAULT nextval('public.chunks_id_seq'::regclass);
ALTER TABLE ONLY public.job_events ALTER COLUMN arrival SET DEFAULT nextval('public.job_events_arrival_seq'::regclass);
ALTER TABLE ONLY public.reviews ALTER COLUMN serial SET DEFAULT nextval('public.reviews_serial_seq'::regclass);
INSERT INTO public.annotations VALUES (1, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'b6OUe53CJaGbWUPMKGzTz', 42, 47, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "b6OUe53CJaGbWUPMKGzTz", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 42, "end": 47}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Entry 0. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (2, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '6MQgCAwr7XqDv5XshkPbt', 197, 202, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "6MQgCAwr7XqDv5XshkPbt", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 197, "end": 202}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 1. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (3, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '0prVTYBm2YNyfWjKcM_G7', 352, 357, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "0prVTYBm2YNyfWjKcM_G7", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 352, "end": 357}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 2. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (4, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'p65KYHwYkdlW5uXHYgNrE', 507, 512, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "p65KYHwYkdlW5uXHYgNrE", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 507, "end": 512}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 3. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (5, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'Os8MUzkzebv97pC1-o8Hl', 662, 667, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Os8MUzkzebv97pC1-o8Hl", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 662, "end": 667}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 4. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (6, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'IvpotqcYF8BTXJAJvRgsG', 817, 822, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "IvpotqcYF8BTXJAJvRgsG", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 817, "end": 822}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 5. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (7, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'nnFEkn91eCkXzpX5Or-Pt', 972, 977, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "nnFEkn91eCkXzpX5Or-Pt", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 972, "end": 977}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 6. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (8, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '7nIsGwRxMEfoarRRAMY4M', 1127, 1132, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "7nIsGwRxMEfoarRRAMY4M", "motivation": "linking", "created": "2024-04-04T00:54:03.606Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 1127, "end": 1132}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 7. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (9, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'olMvEiyK2rSJRfVekG2Dj', 11, 23, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "olMvEiyK2rSJRfVekG2Dj", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 11, "end": 23}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "Entry 500. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (10, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'Fo5p9Gxjx3hpe1t2aqJQQ', 122, 137, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Fo5p9Gxjx3hpe1t2aqJQQ", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 122, "end": 137}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 501. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (11, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '0tqb_sQKt_uEuchCDzdlT', 168, 180, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "0tqb_sQKt_uEuchCDzdlT", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 168, "end": 180}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 501. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (12, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'SQTAVBoYXcfhLG_Nq572h', 279, 294, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "SQTAVBoYXcfhLG_Nq572h", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 279, "end": 294}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 502. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (13, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'sWxeFsLwDtqEULikBLYi9', 44, 49, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "sWxeFsLwDtqEULikBLYi9", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 44, "end": 49}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Entry 500. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (14, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'de5yZnmGbZJgkPPKPpqkN', 201, 206, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "de5yZnmGbZJgkPPKPpqkN", "motivation": "linking", "created": "2024-04-04T00:54:04.444Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 201, "end": 206}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 501. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (15, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '-VnmCP0f5LTYSujVVYowZ', 325, 337, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "-VnmCP0f5LTYSujVVYowZ", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 325, "end": 337}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 502. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (16, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'dRkH8QhFcNjL5P2MKEsB3', 436, 451, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "dRkH8QhFcNjL5P2MKEsB3", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 436, "end": 451}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 503. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (17, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'DkePXRaQ95RVCfYoIUBmS', 482, 494, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "DkePXRaQ95RVCfYoIUBmS", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 482, "end": 494}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 503. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (18, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '6CN0ngerv3k531lY2Mdux', 593, 608, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "6CN0ngerv3k531lY2Mdux", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 593, "end": 608}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 504. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (19, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'OIp8Ox9voPDrltm835obA', 358, 363, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "OIp8Ox9voPDrltm835obA", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 358, "end": 363}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 502. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.annotations VALUES (20, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'Yk5PG2pY1yIne4ffQu0G5', 515, 520, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Yk5PG2pY1yIne4ffQu0G5", "motivation": "linking", "created": "2024-04-04T00:54:04.519Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 515, "end": 520}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 503. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO public.contents VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', 'Entry 0. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 1. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 2. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 3. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 4. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 5. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 6. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 7. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.contents VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', 'Entry 100. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 101. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 102. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 103. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 104. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 105. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 106. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 107. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.contents VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', 'Entry 200. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 201. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 202. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 203. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 204. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 205. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 206. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 207. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.contents VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', 'Entry 300. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 301. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 302. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 303. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 304. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 305. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 306. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 307. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.contents VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'Entry 400. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 401. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 402. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 403. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 404. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 405. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 406. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 407. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.contents VALUES ('res-99971d766f3aec7fae8b5bf9df344654', 'Entry 500. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 501. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 502. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 503. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 504. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 505. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 506. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 507. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 508. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 509. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 510. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 511. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 512. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 513. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 514. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 515. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 516. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 517. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 518. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 519. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 520. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 521. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 522. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.\012\012Entry 523. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.');
INSERT INTO public.entity_lists VALUES ('default', '90346a865e520c76ae817598091d2c0d', 'x\001\213\216\005\000\001\025\000\271', 'x\001\213\216\005\000\001\025\000\271');
INSERT INTO public.job_events VALUES (1, 'job-369d26a5251c386e3051b32020de2d1e:1:1712192043.410015', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:queued', '{"id": "job-369d26a5251c386e3051b32020de2d1e:1:1712192043.410015", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:03.410015+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader"}');
INSERT INTO public.job_events VALUES (2, 'job-369d26a5251c386e3051b32020de2d1e:2:1712192043.461706', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:start', '{"id": "job-369d26a5251c386e3051b32020de2d1e:2:1712192043.461706", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:03.461706+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10187"}');
INSERT INTO public.job_events VALUES (3, 'job-369d26a5251c386e3051b32020de2d1e:3:1712192043.710591', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:checkpoint', '{"id": "job-369d26a5251c386e3051b32020de2d1e:3:1712192043.710591", "number": 3, "name": "job:checkpoint", "at": "2024-04-04T00:54:03.710591+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "completedUnits": ["Location"]}');
INSERT INTO public.job_events VALUES (4, 'job-369d26a5251c386e3051b32020de2d1e:4:1712192043.742165', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:report-progress', '{"id": "job-369d26a5251c386e3051b32020de2d1e:4:1712192043.742165", "number": 4, "name": "job:report-progress", "at": "2024-04-04T00:54:03.742165+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 33, "piecesDone": 1, "piecesTotal": 3, "totalEntityTypes": 2, "processedEntityTypes": 1, "entitiesFound": 8, "entitiesEmitted": 8}}');
INSERT INTO public.job_events VALUES (5, 'job-369d26a5251c386e3051b32020de2d1e:5:1712192043.751837', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:hand-back', '{"id": "job-369d26a5251c386e3051b32020de2d1e:5:1712192043.751837", "number": 5, "name": "job:hand-back", "at": "2024-04-04T00:54:03.751837+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:early, which may take up to 24 hours", "until": "2024-04-09T00:54:03.751837Z"}');
INSERT INTO public.job_events VALUES (6, 'job-05fc1044b2804842897bff810404cb47:1:1712192043.825343', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:queued', '{"id": "job-05fc1044b2804842897bff810404cb47:1:1712192043.825343", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:03.825343+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO public.job_events VALUES (7, 'job-05fc1044b2804842897bff810404cb47:2:1712192043.832267', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:start', '{"id": "job-05fc1044b2804842897bff810404cb47:2:1712192043.832267", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:03.832267+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10187"}');
INSERT INTO public.job_events VALUES (8, 'job-05fc1044b2804842897bff810404cb47:3:1712192043.877128', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:report-progress', '{"id": "job-05fc1044b2804842897bff810404cb47:3:1712192043.877128", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:54:03.877128+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO public.job_events VALUES (9, 'job-05fc1044b2804842897bff810404cb47:4:1712192043.886139', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:hand-back', '{"id": "job-05fc1044b2804842897bff810404cb47:4:1712192043.886139", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:54:03.886139+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:scripted, which may take up to 24 hours", "until": "2024-04-09T00:54:03.886139Z"}');
INSERT INTO public.job_events VALUES (10, 'job-596999191b5c02ca9f5915cf61726c85:1:1712192043.904805', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:queued', '{"id": "job-596999191b5c02ca9f5915cf61726c85:1:1712192043.904805", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:03.904805+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO public.job_events VALUES (11, 'job-596999191b5c02ca9f5915cf61726c85:2:1712192043.935787', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:start', '{"id": "job-596999191b5c02ca9f5915cf61726c85:2:1712192043.935787", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:03.935787+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10187"}');
INSERT INTO public.job_events VALUES (12, 'job-596999191b5c02ca9f5915cf61726c85:3:1712192044.014168', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:report-progress', '{"id": "job-596999191b5c02ca9f5915cf61726c85:3:1712192044.014168", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:54:04.014168+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO public.job_events VALUES (13, 'job-596999191b5c02ca9f5915cf61726c85:4:1712192044.021857', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:hand-back', '{"id": "job-596999191b5c02ca9f5915cf61726c85:4:1712192044.021857", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:54:04.021857+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for anthropic:scripted, which may take up to 24 hours", "until": "2024-04-09T00:54:04.021857Z"}');
INSERT INTO public.job_events VALUES (14, 'job-c477e74aa0f604308d0ab8f4e717c8d4:1:1712192044.065383', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:queued', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:1:1712192044.065383", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:04.065383+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO public.job_events VALUES (15, 'job-c477e74aa0f604308d0ab8f4e717c8d4:2:1712192044.0789', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:start', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:2:1712192044.0789", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:04.078900+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10187"}');
INSERT INTO public.job_events VALUES (16, 'job-c477e74aa0f604308d0ab8f4e717c8d4:3:1712192044.10018', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:report-progress', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:3:1712192044.10018", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:54:04.100180+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 1, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO public.job_events VALUES (17, 'job-c477e74aa0f604308d0ab8f4e717c8d4:4:1712192044.106196', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:hand-back', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:4:1712192044.106196", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:54:04.106196+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for anthropic:scripted, which may take up to 24 hours", "until": "2024-04-09T00:54:04.106196Z"}');
INSERT INTO public.job_events VALUES (18, 'job-689e941627984788f780482370d739ea:1:1712192044.22148', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:queued', '{"id": "job-689e941627984788f780482370d739ea:1:1712192044.22148", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:04.221480+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO public.job_events VALUES (19, 'job-689e941627984788f780482370d739ea:2:1712192044.237327', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:start', '{"id": "job-689e941627984788f780482370d739ea:2:1712192044.237327", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:04.237327+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10187"}');
INSERT INTO public.job_events VALUES (20, 'job-689e941627984788f780482370d739ea:3:1712192044.266885', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:report-progress', '{"id": "job-689e941627984788f780482370d739ea:3:1712192044.266885", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:54:04.266885+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO public.job_events VALUES (21, 'job-689e941627984788f780482370d739ea:4:1712192044.275864', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:hand-back', '{"id": "job-689e941627984788f780482370d739ea:4:1712192044.275864", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:54:04.275864+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:scripted, which may take up to 24 hours", "until": "2024-04-09T00:54:04.275864Z"}');
INSERT INTO public.mention_lists VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.mention_lists VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.mention_lists VALUES ('res-99971d766f3aec7fae8b5bf9df344654', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.mention_lists VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.mention_lists VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.mention_lists VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', '1 0 ', 'x\001\213\216\216\325\211\216\215\005\000\011O\002U');
INSERT INTO public.projects VALUES ('default', '2024-04-04 00:54:03.358166+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.resources VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', 'default', 'read', '0b2e09e53b362fb8f0bc42239ff999d8', 'text/plain', 1238, '2024-04-04 00:54:03.369891+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.resources VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', 'default', 'sent to OpenAI', 'ea66337c3bb9b8762bcf24f7179d421d', 'text/plain', 1254, '2024-04-04 00:54:03.817464+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.resources VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', 'default', 'sent to Anthropic', 'a407e50cce1ab840f608100fc8e43c43', 'text/plain', 1254, '2024-04-04 00:54:03.901411+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.resources VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', 'default', 'sent with economy', '1ab67aa37c417add04e82593fc29c86a', 'text/plain', 1254, '2024-04-04 00:54:04.059528+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.resources VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'default', 'unsent', 'ec1090ef16bea5761c1e6ba46641cfbd', 'text/plain', 1254, '2024-04-04 00:54:04.211623+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.resources VALUES ('res-99971d766f3aec7fae8b5bf9df344654', 'default', 'open', '7652ee894978095ddd100e8648a991fe', 'text/plain', 3766, '2024-04-04 00:54:04.306197+00', NULL, 'Uploaded', NULL, NULL, false);
INSERT INTO public.semiont_jobs_version VALUES ('0006');
SELECT pg_catalog.setval('public.annotations_arrival_seq', 20, true);
SELECT pg_catalog.setval('public.answers_id_seq', 1, false);
SELECT pg_catalog.setval('public.chunks_id_seq', 1, false);
SELECT pg_catalog.setval('public.job_events_arrival_seq', 21, true);
SELECT pg_catalog.setval('public.reviews_serial_seq', 1, false);
ALTER TABLE ONLY public.chunk_words
    ADD CONSTRAINT chunk_words_pkey PRIMARY KEY (rowid);
ALTER TABLE ONLY public.annotations
    ADD CONSTRAINT pk_annotations PRIMARY KEY (arrival);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT pk_answers PRIMARY KEY (id);
ALTER TABLE ONLY public.chunk_terms
    ADD CONSTRAINT pk_chunk_terms PRIMARY KEY (chunk_id);
ALTER TABLE ONLY public.chunk_texts
    ADD CONSTRAINT pk_chunk_texts PRIMARY KEY (chunk_id);
ALTER TABLE ONLY public.chunk_vectors
    ADD CONSTRAINT pk_chunk_vectors PRIMARY KEY (chunk_id);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT pk_chunks PRIMARY KEY (id);
ALTER TABLE ONLY public.contents
    ADD CONSTRAINT pk_contents PRIMARY KEY (resource_id);
ALTER TABLE ONLY public.entity_lists
    ADD CONSTRAINT pk_entity_lists PRIMARY KEY (project);
ALTER TABLE ONLY public.exports
    ADD CONSTRAINT pk_exports PRIMARY KEY (id);
ALTER TABLE ONLY public.job_events
    ADD CONSTRAINT pk_job_events PRIMARY KEY (arrival);
ALTER TABLE ONLY public.mention_lists
    ADD CONSTRAINT pk_mention_lists PRIMARY KEY (resource_id);
ALTER TABLE ONLY public.ocr_pages
    ADD CONSTRAINT pk_ocr_pages PRIMARY KEY (resource_id, options, page);
ALTER TABLE ONLY public.parsed
    ADD CONSTRAINT pk_parsed PRIMARY KEY (resource_id);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT pk_projects PRIMARY KEY (name);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT pk_readings PRIMARY KEY (resource_id);
ALTER TABLE ONLY public.resources
    ADD CONSTRAINT pk_resources PRIMARY KEY (id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT pk_reviews PRIMARY KEY (serial);
ALTER TABLE ONLY public.term_counts
    ADD CONSTRAINT pk_term_counts PRIMARY KEY (resource_id, language);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT pk_tokens PRIMARY KEY (id);
ALTER TABLE ONLY public.semiont_jobs_version
    ADD CONSTRAINT semiont_jobs_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.annotations
    ADD CONSTRAINT uq_annotations_resource_id UNIQUE (resource_id, job_id, id);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT uq_chunks_resource_id UNIQUE (resource_id, own_start, own_end);
ALTER TABLE ONLY public.job_events
    ADD CONSTRAINT uq_job_events_id UNIQUE (id);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT uq_readings_stands_for UNIQUE (stands_for);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT uq_reviews_id UNIQUE (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT uq_tokens_digest UNIQUE (digest);
CREATE INDEX ix_answers_piece ON public.answers USING btree (piece);
CREATE INDEX ix_answers_resource_id ON public.answers USING btree (resource_id);
CREATE INDEX ix_answers_written ON public.answers USING btree (written);
CREATE INDEX ix_chunk_terms_draw ON public.chunk_terms USING btree (draw);
CREATE INDEX ix_chunk_words ON public.chunk_words USING gin (words);
CREATE INDEX ix_exports_resource_id ON public.exports USING btree (resource_id);
CREATE INDEX ix_job_events_job_id ON public.job_events USING btree (job_id);
CREATE INDEX ix_job_events_resource_id ON public.job_events USING btree (resource_id);
CREATE INDEX ix_resources_project ON public.resources USING btree (project, name_digest);
CREATE INDEX ix_reviews_part_of ON public.reviews USING btree (part_of);
CREATE INDEX ix_reviews_project ON public.reviews USING btree (project);
CREATE INDEX ix_reviews_resource_id ON public.reviews USING btree (resource_id);
ALTER TABLE ONLY public.chunk_words
    ADD CONSTRAINT chunk_words_rowid_fkey FOREIGN KEY (rowid) REFERENCES public.chunks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.annotations
    ADD CONSTRAINT fk_annotations_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT fk_answers_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunk_terms
    ADD CONSTRAINT fk_chunk_terms_chunk_id FOREIGN KEY (chunk_id) REFERENCES public.chunks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunk_texts
    ADD CONSTRAINT fk_chunk_texts_chunk_id FOREIGN KEY (chunk_id) REFERENCES public.chunks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunk_vectors
    ADD CONSTRAINT fk_chunk_vectors_chunk_id FOREIGN KEY (chunk_id) REFERENCES public.chunks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT fk_chunks_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.contents
    ADD CONSTRAINT fk_contents_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.entity_lists
    ADD CONSTRAINT fk_entity_lists_project FOREIGN KEY (project) REFERENCES public.projects(name);
ALTER TABLE ONLY public.exports
    ADD CONSTRAINT fk_exports_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.mention_lists
    ADD CONSTRAINT fk_mention_lists_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.ocr_pages
    ADD CONSTRAINT fk_ocr_pages_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.parsed
    ADD CONSTRAINT fk_parsed_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT fk_readings_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.resources
    ADD CONSTRAINT fk_resources_project FOREIGN KEY (project) REFERENCES public.projects(name);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT fk_reviews_project FOREIGN KEY (project) REFERENCES public.projects(name);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT fk_reviews_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.term_counts
    ADD CONSTRAINT fk_term_counts_resource_id FOREIGN KEY (resource_id) REFERENCES public.resources(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT fk_tokens_project FOREIGN KEY (project) REFERENCES public.projects(name);
