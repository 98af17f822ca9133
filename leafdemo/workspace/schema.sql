-- Format 1 of a workspace's store. A later format adds a migration in store.py.

CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE collections (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    farm TEXT NOT NULL DEFAULT '',
    draft TEXT NOT NULL DEFAULT '{}',  -- of its next training run
    revision INTEGER NOT NULL DEFAULT 0  -- rises with each change to its photos or labels
);

CREATE TABLE classes (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    name TEXT NOT NULL,
    reading TEXT NOT NULL,
    note TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (collection, name)
);

CREATE TABLE photos (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    collection TEXT REFERENCES collections ON DELETE CASCADE,  -- NULL for one in the Diagnose tab
    name TEXT NOT NULL,
    path BLOB NOT NULL,  -- relative if the workspace owns the file
    facts TEXT NOT NULL,  -- what was read from the file, and never changes
    labels TEXT NOT NULL,
    labelled_by TEXT NOT NULL,  -- 'files', 'person' or ''; a model's are in guesses
    plot TEXT NOT NULL,
    date TEXT NOT NULL,
    crop TEXT NOT NULL,
    UNIQUE (collection, name)
);

CREATE TABLE guesses (
    position INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    diagnosis TEXT NOT NULL,
    PRIMARY KEY (position, model)
);

CREATE TABLE embeddings (
    position INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    embedding BLOB NOT NULL,
    PRIMARY KEY (position, model)
);

-- What a photo can be filtered by. With their counts, a page costs the same in any collection.
CREATE TABLE facets (
    collection TEXT NOT NULL,
    facet TEXT NOT NULL,
    value TEXT NOT NULL,
    position INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    PRIMARY KEY (collection, facet, value, position)
) WITHOUT ROWID;
CREATE INDEX facets_of_photo ON facets (position);

CREATE TABLE counts (
    collection TEXT NOT NULL,
    facet TEXT NOT NULL,
    value TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (collection, facet, value)
) WITHOUT ROWID;

CREATE TRIGGER counting AFTER INSERT ON facets BEGIN
    INSERT INTO counts VALUES (new.collection, new.facet, new.value, 1)
    ON CONFLICT (collection, facet, value) DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER uncounting AFTER DELETE ON facets BEGIN
    UPDATE counts SET count = count - 1
    WHERE (collection, facet, value) = (old.collection, old.facet, old.value);
    DELETE FROM counts
    WHERE (collection, facet, value, count) = (old.collection, old.facet, old.value, 0);
END;

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    before TEXT NOT NULL  -- what undoing it restores
);
CREATE INDEX changes_of_collection ON changes (collection);

CREATE TABLE imports (
    id TEXT PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    request TEXT NOT NULL
);

CREATE TABLE skipped (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    file TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (collection, file)
);

CREATE TABLE plot_notes (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    plot TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (collection, plot)
);

-- Scores and the like, each with what it was computed from.
CREATE TABLE results (
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    kind TEXT NOT NULL,
    computed_from TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (collection, kind)
);
