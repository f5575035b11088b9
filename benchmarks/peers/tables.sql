-- The store of every peer, as durable as Troth's.
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE activities (
  id TEXT PRIMARY KEY,
  proposal TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'available',
  overrides TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE receipts (request_id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, result TEXT NOT NULL);
CREATE TABLE audit (at TEXT NOT NULL, action TEXT NOT NULL, ids TEXT NOT NULL);
CREATE TABLE workspace (revision INTEGER NOT NULL);
INSERT INTO workspace VALUES (0);
