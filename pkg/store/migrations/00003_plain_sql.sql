-- What administrators may do in plain SQL, with the same guards and history as
-- the API.

-- +goose Up

-- +goose StatementBegin
CREATE FUNCTION parking_lot_retried() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    rejoins boolean := OLD.ordering IS NOT NULL AND OLD.finished_at IS NOT NULL;
BEGIN
    IF NEW.status = OLD.status AND NEW.status <> 'ERROR_RETRY' THEN
        RETURN NULL;
    END IF;
    IF NEW.status <> 'ERROR_RETRY' OR OLD.status NOT IN ('ERRORED', 'ERROR_RETRY', 'ABORTED', 'EXPIRED') THEN
        RAISE check_violation USING
            MESSAGE = format('request %s cannot go from %s to %s', OLD.id, OLD.status, NEW.status),
            HINT = 'SQL can only retry: set ERROR_RETRY where the status is ERRORED, ERROR_RETRY, ABORTED or EXPIRED.';
    END IF;
    IF rejoins THEN
        -- A vacant turn is given out by the dispatcher, once every row of this statement is back.
        INSERT INTO parking_lot_turn AS turn VALUES (OLD.ordering) ON CONFLICT (ordering) DO UPDATE SET holder = turn.holder;
    END IF;
    UPDATE parking_lot
    SET version = version + 1, updated_at = now(), previous_status = OLD.status, shelf = status, step = CASE step WHEN 'poll' THEN step ELSE 'send' END,
        ready_at = now(), due_at = CASE WHEN NOT (blocked OR rejoins) THEN now() END, blocked = blocked OR rejoins,
        queue = NULL, retries = NULL, token = NULL, expires_at = NULL, finished_at = NULL
    WHERE id = OLD.id;
    INSERT INTO parking_lot_tally VALUES (OLD.destination, OLD.client, OLD.status, -1), (OLD.destination, OLD.client, 'ERROR_RETRY', 1);
    INSERT INTO parking_lot_event (request_id, subject, name, action, actor)
    VALUES (OLD.id, 'request', OLD.destination, 'retry', 'sql:' || session_user);
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- The services raise version whenever they set status, so this fires only for people.
CREATE TRIGGER parking_lot_retried AFTER UPDATE OF status ON parking_lot
FOR EACH ROW WHEN (NEW.version = OLD.version) EXECUTE FUNCTION parking_lot_retried();

-- Edits through the API come here too, and say who made them in a local setting.
-- +goose StatementBegin
CREATE FUNCTION parking_lot_edited() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    target text;
    actor  text := nullif(current_setting('parkinglot.actor', true), '');
BEGIN
    IF current_setting('parkinglot.resealing', true) = 'on' THEN
        RETURN NEW;
    END IF;
    IF actor IS NULL AND OLD.key_id <> 0 THEN
        RAISE check_violation USING
            MESSAGE = format('the body of request %s is encrypted', OLD.id), HINT = 'Edit it through the API.';
    END IF;
    -- The new body would get a new Idempotency-Key, so a repeat is no longer safe. A look-up
    -- or a poll would end the request on the strength of the old one.
    UPDATE parking_lot
    SET version = version + 1, updated_at = now(), token = NULL, cache_key = NULL,
        step = CASE step WHEN 'send' THEN step ELSE 'review' END
    WHERE id = OLD.id AND status IN ('NEW', 'ERROR_RETRY', 'ERRORED')
    RETURNING destination INTO target;
    IF NOT FOUND THEN
        RAISE check_violation USING
            MESSAGE = format('the body of request %s cannot be edited', OLD.id),
            HINT = 'Only a NEW, ERROR_RETRY or ERRORED request can.';
    END IF;
    INSERT INTO parking_lot_event (request_id, subject, name, action, actor, note, body_version, key_id, body)
    VALUES (OLD.id, 'request', target, 'edit', coalesce(actor, 'sql:' || session_user),
            coalesce(current_setting('parkinglot.note', true), ''), OLD.body_version, OLD.key_id, OLD.body);
    NEW.body_version := OLD.body_version + 1;
    RETURN NEW;
END $$;
-- +goose StatementEnd

CREATE TRIGGER parking_lot_edited BEFORE UPDATE OF body ON parking_lot_payload
FOR EACH ROW WHEN (NEW.body <> OLD.body) EXECUTE FUNCTION parking_lot_edited();

-- Stands in for foreign keys, which would cost every insert a look-up.
-- +goose StatementBegin
CREATE FUNCTION parking_lot_erased() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    ids     uuid[] := ARRAY(SELECT id FROM erased);
    callers uuid[] := ARRAY(SELECT id FROM erased WHERE calls_back);
BEGIN
    IF EXISTS (SELECT FROM erased WHERE finished_at IS NULL) THEN
        RAISE check_violation USING
            MESSAGE = 'an unfinished request cannot be deleted', HINT = 'Cancel it through the API first.';
    END IF;
    IF cardinality(callers) > 0 THEN
        DELETE FROM parking_lot WHERE parent = ANY (callers) AND left(destination, 1) = '_';
    END IF;
    -- An idempotency key outlives its request's end by a day.
    UPDATE parking_lot_idempotency i SET expires_at = e.finished_at + interval '24 hours', erased = e.status
    FROM erased e WHERE i.key = ANY (ARRAY(SELECT idempotency FROM parking_lot_payload WHERE id = e.id));
    DELETE FROM parking_lot_payload WHERE id = ANY (ids);
    DELETE FROM parking_lot_step WHERE flow = ANY (ARRAY(SELECT id FROM erased WHERE erased.flow));
    DELETE FROM parking_lot_attempt WHERE request_id = ANY (ids);
    DELETE FROM parking_lot_event WHERE request_id = ANY (ids);
    INSERT INTO parking_lot_tally SELECT destination, client, status, -count(*) FROM erased GROUP BY 1, 2, 3;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER parking_lot_erased AFTER DELETE ON parking_lot REFERENCING OLD TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION parking_lot_erased();
