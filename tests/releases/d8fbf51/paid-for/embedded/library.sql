PRAGMA user_version = 0;
CREATE TABLE semiont_jobs_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT semiont_jobs_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO semiont_jobs_version VALUES ('0006');
CREATE TABLE projects (
	name BLOB NOT NULL,
	created DATETIME NOT NULL,
	embedder TEXT,
	expires_at DATETIME,
	extends_by FLOAT,
	purge_began DATETIME,
	purge_ended DATETIME,
	CONSTRAINT pk_projects PRIMARY KEY (name)
);
INSERT INTO projects VALUES (CAST('default' AS BLOB), '2024-04-04 00:53:55.764518', NULL, NULL, NULL, NULL, NULL);
CREATE TABLE resources (
	id TEXT NOT NULL,
	project BLOB NOT NULL,
	name BLOB NOT NULL,
	name_digest TEXT NOT NULL,
	media_type TEXT NOT NULL,
	size BIGINT NOT NULL,
	created DATETIME NOT NULL,
	superseded_by TEXT,
	stage TEXT DEFAULT 'Uploaded' NOT NULL,
	last_error TEXT,
	withheld TEXT,
	is_searched BOOLEAN DEFAULT 0 NOT NULL,
	CONSTRAINT pk_resources PRIMARY KEY (id),
	CONSTRAINT fk_resources_project FOREIGN KEY(project) REFERENCES projects (name)
);
INSERT INTO resources VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', CAST('default' AS BLOB), CAST('read' AS BLOB), '0b2e09e53b362fb8f0bc42239ff999d8', 'text/plain', 1238, '2024-04-04 00:53:55.770756', NULL, 'Uploaded', NULL, NULL, 0);
INSERT INTO resources VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', CAST('default' AS BLOB), CAST('sent to OpenAI' AS BLOB), 'ea66337c3bb9b8762bcf24f7179d421d', 'text/plain', 1254, '2024-04-04 00:53:56.216183', NULL, 'Uploaded', NULL, NULL, 0);
INSERT INTO resources VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', CAST('default' AS BLOB), CAST('sent to Anthropic' AS BLOB), 'a407e50cce1ab840f608100fc8e43c43', 'text/plain', 1254, '2024-04-04 00:53:56.348791', NULL, 'Uploaded', NULL, NULL, 0);
INSERT INTO resources VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', CAST('default' AS BLOB), CAST('sent with economy' AS BLOB), '1ab67aa37c417add04e82593fc29c86a', 'text/plain', 1254, '2024-04-04 00:53:56.518364', NULL, 'Uploaded', NULL, NULL, 0);
INSERT INTO resources VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', CAST('default' AS BLOB), CAST('unsent' AS BLOB), 'ec1090ef16bea5761c1e6ba46641cfbd', 'text/plain', 1254, '2024-04-04 00:54:00.045892', NULL, 'Uploaded', NULL, NULL, 0);
INSERT INTO resources VALUES ('res-99971d766f3aec7fae8b5bf9df344654', CAST('default' AS BLOB), CAST('open' AS BLOB), '7652ee894978095ddd100e8648a991fe', 'text/plain', 3766, '2024-04-04 00:54:00.158661', NULL, 'Uploaded', NULL, NULL, 0);
CREATE TABLE contents (
	resource_id TEXT NOT NULL,
	data BLOB NOT NULL,
	CONSTRAINT pk_contents PRIMARY KEY (resource_id),
	CONSTRAINT fk_contents_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
INSERT INTO contents VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', CAST('Entry 0. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 1. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 2. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 3. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 4. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 5. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 6. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 7. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
INSERT INTO contents VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', CAST('Entry 100. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 101. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 102. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 103. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 104. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 105. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 106. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 107. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
INSERT INTO contents VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', CAST('Entry 200. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 201. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 202. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 203. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 204. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 205. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 206. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 207. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
INSERT INTO contents VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', CAST('Entry 300. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 301. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 302. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 303. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 304. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 305. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 306. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 307. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
INSERT INTO contents VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', CAST('Entry 400. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 401. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 402. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 403. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 404. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 405. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 406. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 407. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
INSERT INTO contents VALUES ('res-99971d766f3aec7fae8b5bf9df344654', CAST('Entry 500. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 501. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 502. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 503. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 504. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 505. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 506. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 507. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 508. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 509. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 510. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 511. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 512. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 513. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 514. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 515. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 516. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 517. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 518. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 519. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 520. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 521. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 522. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.

Entry 523. Ada Lovelace read the notes from Turin once more, mended a table of numbers, and sent the whole bundle back to Charles Babbage by the late post.' AS BLOB));
CREATE TABLE parsed (
	resource_id TEXT NOT NULL,
	text BLOB NOT NULL,
	layout BLOB, details JSON,
	CONSTRAINT pk_parsed PRIMARY KEY (resource_id),
	CONSTRAINT fk_parsed_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE annotations (
	arrival INTEGER NOT NULL,
	resource_id TEXT NOT NULL,
	job_id TEXT NOT NULL,
	id TEXT NOT NULL,
	span_start INTEGER NOT NULL,
	span_end INTEGER NOT NULL,
	annotation JSON NOT NULL,
	CONSTRAINT pk_annotations PRIMARY KEY (arrival),
	CONSTRAINT fk_annotations_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE,
	CONSTRAINT uq_annotations_resource_id UNIQUE (resource_id, job_id, id)
);
INSERT INTO annotations VALUES (1, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'b6OUe53CJaGbWUPMKGzTz', 42, 47, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "b6OUe53CJaGbWUPMKGzTz", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 42, "end": 47}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Entry 0. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (2, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '6MQgCAwr7XqDv5XshkPbt', 197, 202, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "6MQgCAwr7XqDv5XshkPbt", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 197, "end": 202}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 1. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (3, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '0prVTYBm2YNyfWjKcM_G7', 352, 357, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "0prVTYBm2YNyfWjKcM_G7", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 352, "end": 357}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 2. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (4, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'p65KYHwYkdlW5uXHYgNrE', 507, 512, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "p65KYHwYkdlW5uXHYgNrE", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 507, "end": 512}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 3. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (5, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'Os8MUzkzebv97pC1-o8Hl', 662, 667, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Os8MUzkzebv97pC1-o8Hl", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 662, "end": 667}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 4. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (6, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'IvpotqcYF8BTXJAJvRgsG', 817, 822, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "IvpotqcYF8BTXJAJvRgsG", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 817, "end": 822}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 5. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (7, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', 'nnFEkn91eCkXzpX5Or-Pt', 972, 977, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "nnFEkn91eCkXzpX5Or-Pt", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 972, "end": 977}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 6. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (8, 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job-369d26a5251c386e3051b32020de2d1e', '7nIsGwRxMEfoarRRAMY4M', 1127, 1132, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "7nIsGwRxMEfoarRRAMY4M", "motivation": "linking", "created": "2024-04-04T00:53:55.971Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:rule:terms", "name": "rule terms", "provider": "rule", "model": "terms"}], "target": {"type": "SpecificResource", "source": "res-62baec9b2b5829e1efb316ea0e7c13e3", "selector": [{"type": "TextPositionSelector", "start": 1127, "end": 1132}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 7. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (9, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'olMvEiyK2rSJRfVekG2Dj', 11, 23, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "olMvEiyK2rSJRfVekG2Dj", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 11, "end": 23}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "Entry 500. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (10, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'Fo5p9Gxjx3hpe1t2aqJQQ', 122, 137, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Fo5p9Gxjx3hpe1t2aqJQQ", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 122, "end": 137}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 501. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (11, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '0tqb_sQKt_uEuchCDzdlT', 168, 180, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "0tqb_sQKt_uEuchCDzdlT", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 168, "end": 180}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 501. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (12, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'SQTAVBoYXcfhLG_Nq572h', 279, 294, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "SQTAVBoYXcfhLG_Nq572h", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 279, "end": 294}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 502. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (13, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'sWxeFsLwDtqEULikBLYi9', 44, 49, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "sWxeFsLwDtqEULikBLYi9", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 44, "end": 49}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Entry 500. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (14, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'de5yZnmGbZJgkPPKPpqkN', 201, 206, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "de5yZnmGbZJgkPPKPpqkN", "motivation": "linking", "created": "2024-04-04T00:54:00.311Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 201, "end": 206}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 501. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (15, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '-VnmCP0f5LTYSujVVYowZ', 325, 337, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "-VnmCP0f5LTYSujVVYowZ", "motivation": "linking", "created": "2024-04-04T00:54:00.378Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 325, "end": 337}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 502. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (16, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'dRkH8QhFcNjL5P2MKEsB3', 436, 451, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "dRkH8QhFcNjL5P2MKEsB3", "motivation": "linking", "created": "2024-04-04T00:54:00.378Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 436, "end": 451}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 503. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (17, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'DkePXRaQ95RVCfYoIUBmS', 482, 494, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "DkePXRaQ95RVCfYoIUBmS", "motivation": "linking", "created": "2024-04-04T00:54:00.379Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 482, "end": 494}, {"type": "TextQuoteSelector", "exact": "Ada Lovelace", "prefix": "whole bundle back to Charles Babbage by the late post.\n\nEntry 503. ", "suffix": " read the notes from Turin once more, mended a table of numbers,"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (18, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', '6CN0ngerv3k531lY2Mdux', 593, 608, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "6CN0ngerv3k531lY2Mdux", "motivation": "linking", "created": "2024-04-04T00:54:00.379Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 593, "end": 608}, {"type": "TextQuoteSelector", "exact": "Charles Babbage", "prefix": "more, mended a table of numbers, and sent the whole bundle back to ", "suffix": " by the late post.\n\nEntry 504. Ada Lovelace read the notes from Turin"}]}, "body": [{"type": "TextualBody", "value": "Person", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (19, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'OIp8Ox9voPDrltm835obA', 358, 363, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "OIp8Ox9voPDrltm835obA", "motivation": "linking", "created": "2024-04-04T00:54:00.379Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 358, "end": 363}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 502. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
INSERT INTO annotations VALUES (20, 'res-99971d766f3aec7fae8b5bf9df344654', 'job-6f641f4c59058af45a11d370db2c0c35', 'Yk5PG2pY1yIne4ffQu0G5', 515, 520, '{"@context": "http://www.w3.org/ns/anno.jsonld", "type": "Annotation", "id": "Yk5PG2pY1yIne4ffQu0G5", "motivation": "linking", "created": "2024-04-04T00:54:00.379Z", "generator": {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}, "creator": {"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, "wasAttributedTo": [{"@type": "Person", "@id": "did:web:example.org:users:reader", "name": "reader"}, {"@type": "Software", "@id": "did:semiont:agents:ollama:scripted", "name": "ollama scripted", "provider": "ollama", "model": "scripted"}], "target": {"type": "SpecificResource", "source": "res-99971d766f3aec7fae8b5bf9df344654", "selector": [{"type": "TextPositionSelector", "start": 515, "end": 520}, {"type": "TextQuoteSelector", "exact": "Turin", "prefix": "Babbage by the late post.\n\nEntry 503. Ada Lovelace read the notes from ", "suffix": " once more, mended a table of numbers, and sent the whole bundle"}]}, "body": [{"type": "TextualBody", "value": "Location", "purpose": "tagging", "format": "text/plain", "language": "en"}]}');
CREATE TABLE job_events (
	arrival INTEGER NOT NULL,
	id TEXT NOT NULL,
	job_id TEXT NOT NULL,
	resource_id TEXT,
	name TEXT NOT NULL,
	event JSON NOT NULL,
	CONSTRAINT pk_job_events PRIMARY KEY (arrival),
	CONSTRAINT uq_job_events_id UNIQUE (id)
);
INSERT INTO job_events VALUES (1, 'job-369d26a5251c386e3051b32020de2d1e:1:1712192035.794555', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:queued', '{"id": "job-369d26a5251c386e3051b32020de2d1e:1:1712192035.794555", "number": 1, "name": "job:queued", "at": "2024-04-04T00:53:55.794555+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader"}');
INSERT INTO job_events VALUES (2, 'job-369d26a5251c386e3051b32020de2d1e:2:1712192035.867039', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:start', '{"id": "job-369d26a5251c386e3051b32020de2d1e:2:1712192035.867039", "number": 2, "name": "job:start", "at": "2024-04-04T00:53:55.867039+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10084"}');
INSERT INTO job_events VALUES (3, 'job-369d26a5251c386e3051b32020de2d1e:3:1712192036.089626', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:checkpoint', '{"id": "job-369d26a5251c386e3051b32020de2d1e:3:1712192036.089626", "number": 3, "name": "job:checkpoint", "at": "2024-04-04T00:53:56.089626+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "completedUnits": ["Location"]}');
INSERT INTO job_events VALUES (4, 'job-369d26a5251c386e3051b32020de2d1e:4:1712192036.133012', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:report-progress', '{"id": "job-369d26a5251c386e3051b32020de2d1e:4:1712192036.133012", "number": 4, "name": "job:report-progress", "at": "2024-04-04T00:53:56.133012+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 33, "piecesDone": 1, "piecesTotal": 3, "totalEntityTypes": 2, "processedEntityTypes": 1, "entitiesFound": 8, "entitiesEmitted": 8}}');
INSERT INTO job_events VALUES (5, 'job-369d26a5251c386e3051b32020de2d1e:5:1712192036.160531', 'job-369d26a5251c386e3051b32020de2d1e', 'res-62baec9b2b5829e1efb316ea0e7c13e3', 'job:hand-back', '{"id": "job-369d26a5251c386e3051b32020de2d1e:5:1712192036.160531", "number": 5, "name": "job:hand-back", "at": "2024-04-04T00:53:56.160531+00:00", "jobId": "job-369d26a5251c386e3051b32020de2d1e", "jobType": "reference-annotation", "resourceId": "res-62baec9b2b5829e1efb316ea0e7c13e3", "model": "openai:early", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:early, which may take up to 24 hours", "until": "2024-04-09T00:53:56.160531Z"}');
INSERT INTO job_events VALUES (6, 'job-05fc1044b2804842897bff810404cb47:1:1712192036.226436', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:queued', '{"id": "job-05fc1044b2804842897bff810404cb47:1:1712192036.226436", "number": 1, "name": "job:queued", "at": "2024-04-04T00:53:56.226436+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO job_events VALUES (7, 'job-05fc1044b2804842897bff810404cb47:2:1712192036.269747', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:start', '{"id": "job-05fc1044b2804842897bff810404cb47:2:1712192036.269747", "number": 2, "name": "job:start", "at": "2024-04-04T00:53:56.269747+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10084"}');
INSERT INTO job_events VALUES (8, 'job-05fc1044b2804842897bff810404cb47:3:1712192036.314138', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:report-progress', '{"id": "job-05fc1044b2804842897bff810404cb47:3:1712192036.314138", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:53:56.314138+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO job_events VALUES (9, 'job-05fc1044b2804842897bff810404cb47:4:1712192036.334206', 'job-05fc1044b2804842897bff810404cb47', 'res-cbbf3be93a6208ab4a5b0b8d33a92557', 'job:hand-back', '{"id": "job-05fc1044b2804842897bff810404cb47:4:1712192036.334206", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:53:56.334206+00:00", "jobId": "job-05fc1044b2804842897bff810404cb47", "jobType": "reference-annotation", "resourceId": "res-cbbf3be93a6208ab4a5b0b8d33a92557", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:scripted, which may take up to 24 hours", "until": "2024-04-09T00:53:56.334206Z"}');
INSERT INTO job_events VALUES (10, 'job-596999191b5c02ca9f5915cf61726c85:1:1712192036.352741', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:queued', '{"id": "job-596999191b5c02ca9f5915cf61726c85:1:1712192036.352741", "number": 1, "name": "job:queued", "at": "2024-04-04T00:53:56.352741+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO job_events VALUES (11, 'job-596999191b5c02ca9f5915cf61726c85:2:1712192036.377645', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:start', '{"id": "job-596999191b5c02ca9f5915cf61726c85:2:1712192036.377645", "number": 2, "name": "job:start", "at": "2024-04-04T00:53:56.377645+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10084"}');
INSERT INTO job_events VALUES (12, 'job-596999191b5c02ca9f5915cf61726c85:3:1712192036.477362', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:report-progress', '{"id": "job-596999191b5c02ca9f5915cf61726c85:3:1712192036.477362", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:53:56.477362+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO job_events VALUES (13, 'job-596999191b5c02ca9f5915cf61726c85:4:1712192036.498113', 'job-596999191b5c02ca9f5915cf61726c85', 'res-af0f2ad286bfa5f518265ab2cb20faba', 'job:hand-back', '{"id": "job-596999191b5c02ca9f5915cf61726c85:4:1712192036.498113", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:53:56.498113+00:00", "jobId": "job-596999191b5c02ca9f5915cf61726c85", "jobType": "reference-annotation", "resourceId": "res-af0f2ad286bfa5f518265ab2cb20faba", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for anthropic:scripted, which may take up to 24 hours", "until": "2024-04-09T00:53:56.498113Z"}');
INSERT INTO job_events VALUES (14, 'job-c477e74aa0f604308d0ab8f4e717c8d4:1:1712192036.523509', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:queued', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:1:1712192036.523509", "number": 1, "name": "job:queued", "at": "2024-04-04T00:53:56.523509+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO job_events VALUES (15, 'job-c477e74aa0f604308d0ab8f4e717c8d4:2:1712192036.592982', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:start', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:2:1712192036.592982", "number": 2, "name": "job:start", "at": "2024-04-04T00:53:56.592982+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10084"}');
INSERT INTO job_events VALUES (16, 'job-c477e74aa0f604308d0ab8f4e717c8d4:3:1712192036.621188', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:report-progress', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:3:1712192036.621188", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:53:56.621188+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 1, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO job_events VALUES (17, 'job-c477e74aa0f604308d0ab8f4e717c8d4:4:1712192036.6337', 'job-c477e74aa0f604308d0ab8f4e717c8d4', 'res-a8ce617302be6fb2c6a98554e38cb38b', 'job:hand-back', '{"id": "job-c477e74aa0f604308d0ab8f4e717c8d4:4:1712192036.6337", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:53:56.633700+00:00", "jobId": "job-c477e74aa0f604308d0ab8f4e717c8d4", "jobType": "reference-annotation", "resourceId": "res-a8ce617302be6fb2c6a98554e38cb38b", "model": "anthropic:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for anthropic:scripted, which may take up to 24 hours", "until": "2024-04-09T00:53:56.633700Z"}');
INSERT INTO job_events VALUES (18, 'job-689e941627984788f780482370d739ea:1:1712192040.052813', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:queued', '{"id": "job-689e941627984788f780482370d739ea:1:1712192040.052813", "number": 1, "name": "job:queued", "at": "2024-04-04T00:54:00.052813+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader"}');
INSERT INTO job_events VALUES (19, 'job-689e941627984788f780482370d739ea:2:1712192040.109206', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:start', '{"id": "job-689e941627984788f780482370d739ea:2:1712192040.109206", "number": 2, "name": "job:start", "at": "2024-04-04T00:54:00.109206+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "attempt": 1, "worker": "old-host:10084"}');
INSERT INTO job_events VALUES (20, 'job-689e941627984788f780482370d739ea:3:1712192040.129256', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:report-progress', '{"id": "job-689e941627984788f780482370d739ea:3:1712192040.129256", "number": 3, "name": "job:report-progress", "at": "2024-04-04T00:54:00.129256+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "progress": {"percentage": 0, "piecesDone": 0, "piecesTotal": 4, "totalEntityTypes": 2, "processedEntityTypes": 0, "entitiesFound": 0, "entitiesEmitted": 0}}');
INSERT INTO job_events VALUES (21, 'job-689e941627984788f780482370d739ea:4:1712192040.153865', 'job-689e941627984788f780482370d739ea', 'res-4d9e0d4061a1575c0ef2ee0571fe1ae1', 'job:hand-back', '{"id": "job-689e941627984788f780482370d739ea:4:1712192040.153865", "number": 4, "name": "job:hand-back", "at": "2024-04-04T00:54:00.153865+00:00", "jobId": "job-689e941627984788f780482370d739ea", "jobType": "reference-annotation", "resourceId": "res-4d9e0d4061a1575c0ef2ee0571fe1ae1", "model": "openai:scripted", "userId": "did:web:example.org:users:reader", "reason": "its calls go in a batch for openai:scripted, which may take up to 24 hours", "until": "2024-04-09T00:54:00.153865Z"}');
CREATE TABLE answers (
	id INTEGER NOT NULL,
	resource_id TEXT NOT NULL,
	question TEXT NOT NULL,
	piece TEXT NOT NULL,
	answer TEXT NOT NULL,
	span_start INTEGER NOT NULL,
	span_end INTEGER NOT NULL,
	written BIGINT NOT NULL,
	CONSTRAINT pk_answers PRIMARY KEY (id),
	CONSTRAINT fk_answers_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE chunks (
	id INTEGER NOT NULL,
	resource_id TEXT NOT NULL,
	own_start INTEGER NOT NULL,
	own_end INTEGER NOT NULL,
	span_start INTEGER NOT NULL,
	span_end INTEGER NOT NULL,
	page INTEGER,
	CONSTRAINT pk_chunks PRIMARY KEY (id),
	CONSTRAINT fk_chunks_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE,
	CONSTRAINT uq_chunks_resource_id UNIQUE (resource_id, own_start, own_end)
);
CREATE TABLE chunk_texts (
	chunk_id INTEGER NOT NULL,
	text BLOB NOT NULL,
	CONSTRAINT pk_chunk_texts PRIMARY KEY (chunk_id),
	CONSTRAINT fk_chunk_texts_chunk_id FOREIGN KEY(chunk_id) REFERENCES chunks (id) ON DELETE CASCADE
);
CREATE TABLE chunk_vectors (
	chunk_id INTEGER NOT NULL,
	vector BLOB NOT NULL,
	CONSTRAINT pk_chunk_vectors PRIMARY KEY (chunk_id),
	CONSTRAINT fk_chunk_vectors_chunk_id FOREIGN KEY(chunk_id) REFERENCES chunks (id) ON DELETE CASCADE
);
CREATE TABLE readings (
	resource_id TEXT NOT NULL,
	details JSON NOT NULL,
	stands_for TEXT,
	CONSTRAINT pk_readings PRIMARY KEY (resource_id),
	CONSTRAINT uq_readings_stands_for UNIQUE (stands_for),
	CONSTRAINT fk_readings_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE ocr_pages (
	resource_id TEXT NOT NULL,
	options TEXT NOT NULL,
	page INTEGER NOT NULL,
	result BLOB NOT NULL,
	CONSTRAINT pk_ocr_pages PRIMARY KEY (resource_id, options, page),
	CONSTRAINT fk_ocr_pages_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE chunk_terms (
	chunk_id INTEGER NOT NULL,
	language TEXT NOT NULL,
	length INTEGER NOT NULL,
	draw INTEGER NOT NULL,
	words TEXT NOT NULL,
	CONSTRAINT pk_chunk_terms PRIMARY KEY (chunk_id),
	CONSTRAINT fk_chunk_terms_chunk_id FOREIGN KEY(chunk_id) REFERENCES chunks (id) ON DELETE CASCADE
);
CREATE TABLE term_counts (
	resource_id TEXT NOT NULL,
	language TEXT NOT NULL,
	chunks INTEGER NOT NULL,
	terms BIGINT NOT NULL,
	CONSTRAINT pk_term_counts PRIMARY KEY (resource_id, language),
	CONSTRAINT fk_term_counts_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE VIRTUAL TABLE chunk_words USING fts5(words, content='chunk_terms', content_rowid='chunk_id', columnsize=0, tokenize='ascii');
CREATE TABLE reviews (
	serial INTEGER NOT NULL,
	id TEXT NOT NULL,
	project BLOB NOT NULL,
	resource_id TEXT,
	action TEXT NOT NULL,
	part_of TEXT,
	is_undone BOOLEAN NOT NULL,
	review JSON NOT NULL,
	CONSTRAINT pk_reviews PRIMARY KEY (serial),
	CONSTRAINT uq_reviews_id UNIQUE (id),
	CONSTRAINT fk_reviews_project FOREIGN KEY(project) REFERENCES projects (name),
	CONSTRAINT fk_reviews_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE exports (
	id TEXT NOT NULL,
	resource_id TEXT NOT NULL,
	held JSON NOT NULL,
	CONSTRAINT pk_exports PRIMARY KEY (id),
	CONSTRAINT fk_exports_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
CREATE TABLE mention_lists (
	resource_id TEXT NOT NULL,
	stamp TEXT NOT NULL,
	mentions BLOB NOT NULL,
	CONSTRAINT pk_mention_lists PRIMARY KEY (resource_id),
	CONSTRAINT fk_mention_lists_resource_id FOREIGN KEY(resource_id) REFERENCES resources (id) ON DELETE CASCADE
);
INSERT INTO mention_lists VALUES ('res-4d9e0d4061a1575c0ef2ee0571fe1ae1', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
INSERT INTO mention_lists VALUES ('res-62baec9b2b5829e1efb316ea0e7c13e3', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
INSERT INTO mention_lists VALUES ('res-99971d766f3aec7fae8b5bf9df344654', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
INSERT INTO mention_lists VALUES ('res-a8ce617302be6fb2c6a98554e38cb38b', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
INSERT INTO mention_lists VALUES ('res-af0f2ad286bfa5f518265ab2cb20faba', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
INSERT INTO mention_lists VALUES ('res-cbbf3be93a6208ab4a5b0b8d33a92557', '1 0 ', X'78018b8e8ed5898e8d0500094f0255');
CREATE TABLE entity_lists (
	project BLOB NOT NULL,
	stamp TEXT NOT NULL,
	entities BLOB NOT NULL,
	members BLOB NOT NULL,
	CONSTRAINT pk_entity_lists PRIMARY KEY (project),
	CONSTRAINT fk_entity_lists_project FOREIGN KEY(project) REFERENCES projects (name)
);
INSERT INTO entity_lists VALUES (CAST('default' AS BLOB), '90346a865e520c76ae817598091d2c0d', X'78018b8e0500011500b9', X'78018b8e0500011500b9');
CREATE TABLE tokens (
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	kind TEXT NOT NULL,
	project BLOB NOT NULL,
	user_name BLOB NOT NULL,
	max_cost FLOAT,
	created DATETIME NOT NULL,
	revoked DATETIME,
	CONSTRAINT pk_tokens PRIMARY KEY (id),
	CONSTRAINT uq_tokens_digest UNIQUE (digest),
	CONSTRAINT fk_tokens_project FOREIGN KEY(project) REFERENCES projects (name)
);
CREATE INDEX ix_resources_project ON resources (project, name_digest);
CREATE INDEX ix_job_events_job_id ON job_events (job_id);
CREATE INDEX ix_job_events_resource_id ON job_events (resource_id);
CREATE INDEX ix_answers_resource_id ON answers (resource_id);
CREATE INDEX ix_answers_piece ON answers (piece);
CREATE INDEX ix_answers_written ON answers (written);
CREATE INDEX ix_chunk_terms_draw ON chunk_terms (draw);
CREATE TRIGGER chunk_words_gone AFTER DELETE ON chunk_terms BEGIN INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', old.chunk_id, old.words); END;
CREATE INDEX ix_reviews_project ON reviews (project);
CREATE INDEX ix_reviews_resource_id ON reviews (resource_id);
CREATE INDEX ix_reviews_part_of ON reviews (part_of);
CREATE INDEX ix_exports_resource_id ON exports (resource_id);
