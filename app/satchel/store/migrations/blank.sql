-- What the migrations make of an empty store. Written by `python -m tests.store.blank`.

CREATE TABLE sync_ops (
    position INTEGER NOT NULL,
    stream VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    counter INTEGER NOT NULL,
    outbox BOOLEAN NOT NULL,
    "deferred" BOOLEAN NOT NULL,
    payload VARCHAR,
    PRIMARY KEY (position)
);

CREATE TABLE sync_parked (
    id VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE sync_erased (
    stream VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    PRIMARY KEY (stream, scope)
);

CREATE TABLE sync_cursors (
    stream VARCHAR NOT NULL,
    sequence INTEGER NOT NULL,
    chain VARCHAR NOT NULL,
    head INTEGER NOT NULL,
    writable BOOLEAN NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (stream)
);

CREATE TABLE sync_member (
    id INTEGER NOT NULL,
    account VARCHAR NOT NULL,
    may_share BOOLEAN NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE sync_health (
    id INTEGER NOT NULL,
    online BOOLEAN NOT NULL,
    paused BOOLEAN NOT NULL,
    last_error VARCHAR, synced_at FLOAT, start_bytes INTEGER,
    PRIMARY KEY (id)
);

CREATE TABLE session (
    scope VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    local_only BOOLEAN NOT NULL,
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    counter INTEGER NOT NULL,
    leaf_id VARCHAR,
    leaf_rank VARCHAR NOT NULL, reach INTEGER DEFAULT '2' NOT NULL, ending INTEGER DEFAULT '0' NOT NULL, viewing INTEGER,
    PRIMARY KEY (scope)
);

CREATE TABLE turn (
    id VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    session_id VARCHAR NOT NULL,
    question_id VARCHAR NOT NULL,
    leaf_id VARCHAR,
    options VARCHAR NOT NULL,
    owner VARCHAR,
    backend VARCHAR,
    partial TEXT NOT NULL, again BOOLEAN DEFAULT '0' NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE trim (
    scope VARCHAR NOT NULL,
    backend VARCHAR NOT NULL,
    depth INTEGER NOT NULL,
    max_tokens INTEGER,
    PRIMARY KEY (scope, backend)
);

CREATE TABLE search_entry (
    number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    collection VARCHAR NOT NULL,
    "key" VARCHAR NOT NULL,
    thread VARCHAR,
    position INTEGER NOT NULL,
    language VARCHAR NOT NULL,
    length INTEGER NOT NULL,
    terms VARCHAR NOT NULL,
    context VARCHAR NOT NULL,
    gist VARCHAR NOT NULL
);

CREATE TABLE search_totals (
    collection VARCHAR NOT NULL,
    language VARCHAR NOT NULL,
    entries INTEGER NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (collection, language)
);

CREATE TABLE search_vector (
    number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    entry INTEGER NOT NULL,
    collection VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    vector BLOB,
    UNIQUE (entry)
);

CREATE VIRTUAL TABLE search_fts USING fts5(terms, context, content='', columnsize=0, tokenize='ascii');

CREATE VIRTUAL TABLE search_fts_postings USING fts5vocab(search_fts, instance);

CREATE TABLE topic_part (
    scope VARCHAR NOT NULL,
    part INTEGER NOT NULL,
    parts INTEGER NOT NULL,
    topic VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    origin VARCHAR,
    rank VARCHAR NOT NULL,
    PRIMARY KEY (scope, part)
);

CREATE TABLE topic_passage (
    scope VARCHAR NOT NULL,
    part INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    page INTEGER,
    heading VARCHAR NOT NULL,
    PRIMARY KEY (scope, part, position)
);

CREATE TABLE topic_source (
    topic VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    origin VARCHAR,
    digest VARCHAR NOT NULL,
    chunks INTEGER NOT NULL, headings VARCHAR DEFAULT '[]' NOT NULL,
    PRIMARY KEY (topic, name)
);

CREATE TABLE topic_field (
    rank VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    topic VARCHAR NOT NULL,
    "key" VARCHAR NOT NULL,
    value VARCHAR NOT NULL,
    PRIMARY KEY (rank)
);

CREATE TABLE attempt (
    id VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    counter INTEGER NOT NULL,
    topic TEXT NOT NULL,
    step TEXT NOT NULL,
    verdict VARCHAR NOT NULL,
    grader TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    message_id VARCHAR,
    overrides VARCHAR,
    local_only BOOLEAN NOT NULL, answer_id VARCHAR, had_topic BOOLEAN DEFAULT '0' NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE memory_fact (
    number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    uid VARCHAR NOT NULL,
    db VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    local_only BOOLEAN NOT NULL,
    revises VARCHAR,
    root VARCHAR,
    recorded_at INTEGER NOT NULL,
    valid_from INTEGER NOT NULL,
    valid_to INTEGER,
    state VARCHAR NOT NULL,
    entity_key VARCHAR,
    entity VARCHAR,
    tags VARCHAR NOT NULL,
    details VARCHAR NOT NULL,
    checksum INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (uid)
);

CREATE TABLE memory_mark (
    uid VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (uid, kind, at)
);

CREATE TABLE memory_link (
    number INTEGER NOT NULL,
    db VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    local_only BOOLEAN NOT NULL,
    src_key VARCHAR NOT NULL,
    dst_key VARCHAR NOT NULL,
    src VARCHAR NOT NULL,
    rel VARCHAR NOT NULL,
    dst VARCHAR NOT NULL,
    opens BOOLEAN NOT NULL,
    at INTEGER NOT NULL,
    fact VARCHAR,
    PRIMARY KEY (number)
);

CREATE TABLE memory_listing (
    db VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    description VARCHAR NOT NULL,
    tags VARCHAR NOT NULL,
    owner VARCHAR,
    PRIMARY KEY (db)
);

CREATE TABLE memory_identity (
    id VARCHAR NOT NULL,
    PRIMARY KEY (id)
);

INSERT INTO memory_identity VALUES (lower(hex(randomblob(16))));

CREATE TABLE receipt (
    digest VARCHAR NOT NULL,
    message_id VARCHAR NOT NULL,
    PRIMARY KEY (digest)
);

CREATE TABLE erasure (
    number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    kind VARCHAR NOT NULL,
    "key" VARCHAR NOT NULL,
    done BOOLEAN NOT NULL
);

CREATE TABLE sync_doomed (
    stream VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    PRIMARY KEY (stream, scope)
);

CREATE TABLE message (
    number INTEGER NOT NULL,
    session_id VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    awaits VARCHAR,
    beside VARCHAR,
    twin VARCHAR,
    local_only BOOLEAN NOT NULL,
    own BOOLEAN NOT NULL,
    follows BOOLEAN NOT NULL,
    answers BOOLEAN NOT NULL,
    asks BOOLEAN NOT NULL,
    aside BOOLEAN NOT NULL,
    counter INTEGER NOT NULL,
    size INTEGER NOT NULL,
    written_depth INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    weft INTEGER NOT NULL,
    looked INTEGER NOT NULL,
    origin INTEGER,
    head INTEGER,
    PRIMARY KEY (number)
);

CREATE TABLE choice (
    message_id VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    PRIMARY KEY (message_id, scope)
);

CREATE TABLE field (
    scope VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    family VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (scope, digest)
);

CREATE TABLE sync_pieces (
    stream VARCHAR NOT NULL,
    reach INTEGER NOT NULL,
    id VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    filler BLOB NOT NULL,
    text VARCHAR NOT NULL,
    PRIMARY KEY (stream, reach)
);

CREATE TABLE topic_unsettled (
    number INTEGER NOT NULL,
    topic VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,
    PRIMARY KEY (number)
);

CREATE TABLE topic_draft (
    scope VARCHAR NOT NULL,
    stream VARCHAR NOT NULL,
    PRIMARY KEY (scope)
);

CREATE TABLE question (
    position INTEGER NOT NULL,
    scope VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    topic VARCHAR NOT NULL,
    PRIMARY KEY (position)
);

CREATE TABLE answer (
    position INTEGER NOT NULL,
    scope VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    counter INTEGER NOT NULL,
    topic VARCHAR NOT NULL,
    question_id VARCHAR,
    message_id VARCHAR,
    likeness VARCHAR NOT NULL,
    waits BOOLEAN NOT NULL,
    own BOOLEAN NOT NULL,
    local_only BOOLEAN NOT NULL,
    PRIMARY KEY (position)
);

CREATE TABLE mark (
    position INTEGER NOT NULL,
    scope VARCHAR NOT NULL,
    rank VARCHAR NOT NULL,
    answer_id VARCHAR NOT NULL,
    PRIMARY KEY (position)
);

CREATE TABLE stock_spending (
    day VARCHAR NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (day)
);

CREATE TABLE search_outdated (
    collection VARCHAR NOT NULL,
    up_to INTEGER NOT NULL,
    PRIMARY KEY (collection)
);

CREATE TABLE sync_pairings (
    stream VARCHAR NOT NULL,
    reader VARCHAR NOT NULL,
    bucket INTEGER NOT NULL,
    up INTEGER NOT NULL,
    up_chain VARCHAR NOT NULL,
    down INTEGER NOT NULL,
    down_chain VARCHAR NOT NULL,
    PRIMARY KEY (stream, reader)
);

CREATE TABLE report_tally (
    course VARCHAR NOT NULL,
    learner VARCHAR NOT NULL,
    tally VARCHAR NOT NULL,
    PRIMARY KEY (course, learner)
);

CREATE TABLE draft_key (
    hex VARCHAR NOT NULL,
    PRIMARY KEY (hex)
);

INSERT INTO draft_key VALUES (lower(hex(randomblob(32))));

CREATE TABLE alembic_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

INSERT INTO alembic_version VALUES ('0014');

CREATE INDEX ix_answer_id ON answer (id);

CREATE INDEX ix_answer_likeness ON answer (likeness);

CREATE INDEX ix_answer_message_id ON answer (message_id);

CREATE INDEX ix_answer_scope ON answer (scope);

CREATE INDEX ix_answer_topic ON answer (topic);

CREATE INDEX ix_answer_waits ON answer (waits);

CREATE INDEX ix_attempt_answer_id ON attempt (answer_id) WHERE answer_id IS NOT NULL;

CREATE INDEX ix_attempt_overrides ON attempt (overrides) WHERE overrides IS NOT NULL;

CREATE INDEX ix_attempt_topic ON attempt (topic);

CREATE UNIQUE INDEX ix_erasure_key ON erasure (kind, "key");

CREATE INDEX ix_mark_answer_id ON mark (answer_id);

CREATE INDEX ix_mark_scope ON mark (scope);

CREATE INDEX ix_memory_fact_entity ON memory_fact (db, entity_key) WHERE entity_key NOTNULL;

CREATE INDEX ix_memory_fact_recorded ON memory_fact (db, recorded_at);

CREATE INDEX ix_memory_fact_root ON memory_fact (root) WHERE root NOTNULL;

CREATE INDEX ix_memory_link_dst ON memory_link (db, dst_key);

CREATE INDEX ix_memory_link_src ON memory_link (db, src_key);

CREATE INDEX ix_message_awaiting ON message (session_id) WHERE origin IS NULL;

CREATE INDEX ix_message_session_depth ON message (session_id, depth);

CREATE INDEX ix_message_woven ON message (session_id, depth) WHERE weft > 0;

CREATE INDEX ix_question_id ON question (id);

CREATE INDEX ix_question_scope ON question (scope);

CREATE INDEX ix_question_topic ON question (topic);

CREATE INDEX ix_search_entry_collection ON search_entry (collection);

CREATE UNIQUE INDEX ix_search_entry_key ON search_entry (collection, "key");

CREATE INDEX ix_search_vector_model ON search_vector (model, collection);

CREATE INDEX ix_session_id ON session (id);

CREATE INDEX ix_topic_field_scope ON topic_field (scope);

CREATE INDEX ix_topic_field_topic ON topic_field (topic);

CREATE INDEX ix_topic_part_source ON topic_part (topic, source);

CREATE INDEX ix_topic_passage_id ON topic_passage (id);

CREATE INDEX ix_topic_source_scope ON topic_source (scope);

CREATE TRIGGER sync_erase_pieces AFTER INSERT ON sync_erased BEGIN
    DELETE FROM sync_pieces WHERE stream = new.stream AND scope = new.scope;
END;

CREATE INDEX sync_ops_deferred ON sync_ops (kind) WHERE deferred = 1;

CREATE UNIQUE INDEX sync_ops_id ON sync_ops (id, stream);

CREATE INDEX sync_ops_outbox ON sync_ops (position) WHERE outbox = 1;

CREATE INDEX sync_ops_scope ON sync_ops (scope);

CREATE INDEX sync_ops_shared ON sync_ops (stream, counter) WHERE stream != 'own';
