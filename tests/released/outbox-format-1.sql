-- An outbox as format 1 stored it. Never edit this: every later release must open it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (sequence INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'{"schema": 1, "id": "first", "type": "new", "camera": "door", "object_id": "a", "label": "person"}');
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('off','["door"]');
CREATE TABLE unfinished (
    object_id TEXT NOT NULL, zone TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (object_id, zone)
);
INSERT INTO "unfinished" VALUES('a','','{"schema": 1, "id": "first", "type": "new", "camera": "door", "object_id": "a", "label": "person"}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',1);
COMMIT;
