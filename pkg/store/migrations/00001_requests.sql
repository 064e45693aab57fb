-- +goose Up

CREATE TYPE parking_lot_status AS ENUM (
    'NEW', 'DISPATCHED', 'PROCESSING', 'ERROR_RETRY', 'ERRORED',
    'PROCESSED', 'SKIPPED', 'ABORTED', 'CANCELLED', 'EXPIRED'
);

-- The state of every request. No index mentions status, so the start of an
-- attempt is a HOT update; the low fillfactor leaves room for it.
CREATE TABLE parking_lot (
    id              uuid PRIMARY KEY,
    created_at      timestamptz NOT NULL,
    updated_at      timestamptz NOT NULL,
    ready_at        timestamptz NOT NULL, -- when it became, or becomes, due
    due_at          timestamptz,          -- ready_at while the dispatcher may claim it
    start_by        timestamptz,          -- a dispatch not started by then is taken back
    lease_until     timestamptz,          -- set while DISPATCHED or PROCESSING, but for a flow under way
    call_ends_at    timestamptz,          -- the latest call's start plus its timeout
    expires_at      timestamptz,
    finished_at     timestamptz,
    dispatch        bigint,               -- the claim that it is part of
    token           bigint,               -- the processor that may settle it
    position        bigint,               -- its place within its ordering key
    version         integer NOT NULL DEFAULT 1,
    attempts        integer NOT NULL DEFAULT 0,
    status          parking_lot_status NOT NULL,
    previous_status parking_lot_status,   -- the last one that had no lease
    shelf           parking_lot_status,   -- where lists find it: its status, but none while it has a lease
    priority        smallint NOT NULL,
    http_status     smallint NOT NULL DEFAULT 0,
    fault_status    smallint NOT NULL DEFAULT 0,
    maybe_sent      boolean NOT NULL DEFAULT false,
    sending         boolean NOT NULL DEFAULT false, -- the call under way is the request itself
    blocked         boolean NOT NULL DEFAULT false, -- another holds its ordering key's turn
    traced          boolean NOT NULL DEFAULT false,
    flow            boolean NOT NULL DEFAULT false,
    calls_back      boolean NOT NULL DEFAULT false, -- it has a callback URL
    destination     text COLLATE "C" NOT NULL,      -- starts with _ for a callback or an alert
    client          text COLLATE "C" NOT NULL,
    step            text NOT NULL DEFAULT 'send',
    fault_kind      text NOT NULL DEFAULT '',
    fault_message   text NOT NULL DEFAULT '',
    queue           text COLLATE "C",     -- set while ERRORED
    last_queue      text COLLATE "C",     -- lets its people follow it afterwards
    retries         jsonb,
    ordering        uuid,                 -- digest of client, destination and ordering key
    cache_key       uuid,
    parent          uuid                  -- a step's flow, or a callback's request
) WITH (
    fillfactor = 50,
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000,
    autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off
);

CREATE INDEX parking_lot_due ON parking_lot (destination, priority, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX parking_lot_leased ON parking_lot (destination, lease_until) WHERE lease_until IS NOT NULL;
-- For lists. pkg/store/reports/page.go says why these, and two on the payload, end in a CASE.
CREATE INDEX parking_lot_shelved ON parking_lot (shelf, destination, client, (CASE WHEN shelf IS NOT NULL THEN id END)) WHERE shelf IS NOT NULL;
CREATE INDEX parking_lot_assigned ON parking_lot (shelf, last_queue, (CASE WHEN shelf IS NOT NULL THEN id END)) WHERE last_queue IS NOT NULL;
CREATE INDEX parking_lot_troubled ON parking_lot (destination, id) WHERE fault_kind <> '' AND finished_at IS NULL;
CREATE INDEX parking_lot_expiring ON parking_lot (expires_at)
    WHERE expires_at IS NOT NULL AND finished_at IS NULL AND queue IS NULL;
CREATE INDEX parking_lot_in_line ON parking_lot (ordering, position)
    WHERE ordering IS NOT NULL AND finished_at IS NULL;

CREATE INDEX parking_lot_finished ON parking_lot (destination, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX parking_lot_children ON parking_lot (parent) WHERE parent IS NOT NULL;
CREATE INDEX parking_lot_open_flows ON parking_lot (destination) WHERE flow AND finished_at IS NULL;

CREATE SEQUENCE parking_lot_position;

-- What the client sent. Only an edit of the body ever changes it. At its usual pace
-- autovacuum would fall behind a purge, and truncating would lock intake out.
CREATE TABLE parking_lot_payload (
    id           uuid PRIMARY KEY,
    body_version integer NOT NULL DEFAULT 1,
    key_id       integer NOT NULL DEFAULT 0, -- that body is encrypted with; 0 for none
    method       text NOT NULL,
    path         text NOT NULL,
    query        text NOT NULL,
    headers      bytea NOT NULL,
    traceparent  text NOT NULL,
    tracestate   text NOT NULL,
    ordering_key text NOT NULL,
    reference    text COLLATE "C",
    batch        uuid,
    idempotency  uuid,
    callback_url text,
    plan         text,                       -- the definition that a flow was parked under
    body         bytea NOT NULL
) WITH (autovacuum_vacuum_cost_limit = 2000, vacuum_truncate = off);

CREATE INDEX parking_lot_payload_reference ON parking_lot_payload (reference, (CASE WHEN reference IS NOT NULL THEN id END)) WHERE reference IS NOT NULL;
CREATE INDEX parking_lot_payload_batch ON parking_lot_payload (batch, (CASE WHEN batch IS NOT NULL THEN id END)) WHERE batch IS NOT NULL;

-- One row for each call. A call whose processor fell silent has a lapsed row,
-- and gets a second one if its outcome arrives after all.
CREATE TABLE parking_lot_attempt (
    request_id    uuid NOT NULL,
    token         bigint NOT NULL,
    started_at    timestamptz NOT NULL,
    finished_at   timestamptz NOT NULL,
    next_at       timestamptz,
    number        integer NOT NULL,
    body_version  integer NOT NULL,
    key_id        integer NOT NULL,
    http_status   smallint NOT NULL,
    lapsed        boolean NOT NULL,
    cut           boolean NOT NULL,
    step          text NOT NULL,
    endpoint      text NOT NULL,
    fault_kind    text NOT NULL,
    fault_message text NOT NULL,
    rule          text NOT NULL,
    decision      text NOT NULL,
    queue         text NOT NULL,
    remarks       text NOT NULL,
    headers       bytea NOT NULL,
    body          bytea NOT NULL,
    PRIMARY KEY (request_id, token, lapsed)
) WITH (autovacuum_vacuum_cost_limit = 2000, vacuum_truncate = off);

-- What people did, and the rare things that no attempt explains.
CREATE TABLE parking_lot_event (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    request_id   uuid,
    subject      text NOT NULL,           -- request, destination, policy or api_key
    name         text NOT NULL,           -- of the subject; for a request, of its destination
    action       text NOT NULL,
    actor        text NOT NULL,
    note         text NOT NULL DEFAULT '',
    detail       text NOT NULL DEFAULT '',
    body_version integer,                 -- an edit keeps the version that it replaced
    key_id       integer,
    body         bytea
);

CREATE INDEX parking_lot_event_request ON parking_lot_event (request_id) WHERE request_id IS NOT NULL;
CREATE INDEX parking_lot_event_subject ON parking_lot_event (subject, name, id);

CREATE TABLE parking_lot_idempotency (
    key         uuid PRIMARY KEY,         -- digest of client, destination and key
    request_id  uuid NOT NULL,
    fingerprint uuid NOT NULL,
    expires_at  timestamptz,              -- set when the request is erased
    erased      parking_lot_status        -- and how that had ended
);

CREATE INDEX parking_lot_idempotency_expiry ON parking_lot_idempotency (expires_at) WHERE expires_at IS NOT NULL;

-- The request that stands for each step that a flow has reached.
CREATE TABLE parking_lot_step (
    flow       uuid NOT NULL,
    request_id uuid NOT NULL,
    stage      integer NOT NULL,
    name       text NOT NULL,
    PRIMARY KEY (flow, name)
);

-- What the next digests will tell, written along with what happened.
CREATE TABLE parking_lot_alert (
    at          timestamptz NOT NULL DEFAULT now(),
    destination text COLLATE "C" NOT NULL,
    topic       text COLLATE "C" NOT NULL,
    cause       text NOT NULL,
    count       integer NOT NULL
);

CREATE TABLE parking_lot_digest (
    destination text COLLATE "C" NOT NULL,
    topic       text COLLATE "C" NOT NULL,
    gap         interval NOT NULL,
    quiet_until timestamptz NOT NULL,
    PRIMARY KEY (destination, topic)
);

-- One row for each ordering key with unfinished requests. Whoever adds to a key
-- or ends one of its requests locks this row first.
CREATE TABLE parking_lot_turn (
    ordering uuid PRIMARY KEY,
    holder   uuid
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

CREATE INDEX parking_lot_turn_vacant ON parking_lot_turn (ordering) WHERE holder IS NULL;

-- Changes to the number of requests in each status, one row for each batch, so
-- that writers never wait for each other. The dispatcher adds them up. A running
-- request stays counted under its previous_status.
CREATE TABLE parking_lot_tally (
    destination text COLLATE "C" NOT NULL,
    client      text COLLATE "C" NOT NULL,
    status      parking_lot_status NOT NULL,
    requests    bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- The last few minutes of each busy destination, for charts. A crash may empty it.
CREATE UNLOGGED TABLE parking_lot_sample (
    at          timestamptz NOT NULL,
    destination text COLLATE "C" NOT NULL,
    calls       bigint NOT NULL,
    backlog     bigint NOT NULL,
    PRIMARY KEY (at, destination)
);

-- An entry points at the attempt that holds the answer.
CREATE TABLE parking_lot_cache (
    key        uuid PRIMARY KEY,
    request_id uuid NOT NULL,
    token      bigint NOT NULL,
    revision   bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE INDEX parking_lot_cache_expiry ON parking_lot_cache (expires_at);

-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE parking_lot_payload ALTER body SET COMPRESSION lz4;
    ALTER TABLE parking_lot_attempt ALTER body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- built without lz4: the slower default does the same job
END $$;
-- +goose StatementEnd
