package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"time"

	"credence/internal/fault"
	"credence/internal/limit"
	"credence/internal/list"
	"credence/internal/model"
)

// Observation is a batch for a model.
type Observation struct {
	model.Batch
	For    *Model // as it stood when the batch was folded
	Key    string // empty for none
	Digest string // of what the caller sent, where there is a key
}

// Receipt says that a batch is durable.
type Receipt struct {
	*Model        // with the batch, and perhaps some later ones
	Replayed bool // it had come before
}

// write is an observation on its way to a commit.
type write struct {
	Observation
	receipt Receipt
	err     error
	done    chan struct{}
}

var errAborted = errors.New("the commit that this batch shared was aborted")

// Observe adds a batch to a model, once. Those that arrive during a commit share the next, and so its wait for the disk.
func (s *Store) Observe(ctx context.Context, o Observation, account *limit.Account) (Receipt, error) {
	if err := Reserve(account, o.For.storedBytes+o.Bytes()); err != nil {
		return Receipt{}, err
	}
	account.Pause() // Commits take one core among them, and those who wait must leave room for more to join.
	defer account.Resume()
	w := &write{Observation: o, done: make(chan struct{})}
	patience := time.NewTimer(s.timeout)
	defer patience.Stop()
	select {
	case s.waiting <- w:
		<-w.done
	case s.turn <- struct{}{}:
		s.lead(context.WithoutCancel(ctx), w) // The others' batches do not depend on this caller.
	case <-patience.C:
		return Receipt{}, &UnavailableError{errors.New("no turn to commit came in time")}
	case <-ctx.Done():
		return Receipt{}, context.Cause(ctx)
	}
	return w.receipt, w.err
}

// lead commits a write with all that wait, and then gives up the turn.
func (s *Store) lead(ctx context.Context, first *write) {
	const most = 256
	writes, err := []*write{first}, errAborted
	defer func() { // Even after a panic, nobody is left waiting.
		<-s.turn
		for _, w := range writes {
			if err != nil {
				w.err = err
			}
			close(w.done)
		}
	}()
	var changed []*Model
	err = s.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		writes = s.gather(writes, most)
		byModel := map[string][]*write{}
		for _, w := range writes {
			byModel[w.For.Name] = append(byModel[w.For.Name], w)
		}
		for _, name := range list.Keys(byModel) { // Replicas that lock in one order cannot deadlock.
			m, err := s.apply(ctx, tx, name, byModel[name])
			if err != nil {
				return err
			}
			if m != nil {
				changed = append(changed, m)
			}
		}
		return s.sweep(ctx, tx)
	})
	for i := 0; err == nil && i < len(changed); i++ {
		s.cache.put(changed[i])
	}
}

func (s *Store) gather(writes []*write, most int) []*write {
	for len(writes) < most {
		select {
		case w := <-s.waiting:
			writes = append(writes, w)
		default:
			return writes
		}
	}
	return writes
}

// apply settles one model's writes, and returns the model if it changed. Only the database's errors are returned: the rest fail their own write.
func (s *Store) apply(ctx context.Context, tx *sql.Tx, name string, writes []*write) (*Model, error) {
	m, err := s.lock(ctx, tx, name)
	if errors.As(err, new(*fault.Error)) || errors.As(err, new(*DamagedError)) || errors.As(err, new(*NewerError)) {
		for _, w := range writes {
			w.err = err
		}
		return nil, nil //nolint:nilnil // Nothing changed.
	}
	if err != nil {
		return nil, err
	}
	l := &ledger{store: s, draft: draft{Model: m}}
	if l.digests, err = s.digestsOf(ctx, tx, name, writes); err != nil {
		return nil, err
	}
	l.take(ctx, writes)
	for _, w := range writes {
		w.receipt.Model = l.Model
	}
	if l.data == nil {
		return nil, ctx.Err()
	}
	_, err = tx.ExecContext(ctx, `UPDATE credence_models SET tag = $2, n = $3, updated = $4, format = $5, data = $6 WHERE name = $1`,
		name, l.Tag, l.N, l.Updated.UnixMilli(), l.Format(), l.data)
	if err != nil {
		return nil, err
	}
	return l.Model, insertKeys(ctx, tx, name, l.keys)
}

// ledger is a model in the course of a commit.
type ledger struct {
	draft
	store   *Store
	digests map[string]string // by key
	keys    []Key             // those that are new
}

// take merges writes all at once. If that fails it takes them singly, so that a bad one fails alone.
func (l *ledger) take(ctx context.Context, writes []*write) {
	digests, keys := maps.Clone(l.digests), l.keys
	var batches []model.Batch
	for _, w := range writes {
		digest, seen := digests[w.Key]
		switch w.err, w.receipt.Replayed = nil, seen; {
		case seen && digest != w.Digest:
			w.err = fault.New(fault.Conflict, "", "the Idempotency-Key %s was used for other data: give each batch its own key", fault.Quote(w.Key))
		case seen:
		case !w.For.FoldsAs(&l.Definition):
			w.err = fault.New(fault.Conflict, "", "the model was replaced while this batch was read, and does not have it: send it again")
		default:
			if batches = append(batches, w.Batch); w.Key != "" {
				digests[w.Key], keys = w.Digest, append(keys, Key{w.Key, w.Digest, time.Now().Add(keyLife).Unix()})
			}
		}
	}
	if batches == nil {
		return
	}
	var next draft
	running, err := l.With(ctx, batches, l.store.limits)
	if err == nil {
		next, err = l.store.draft(l.Name, l.origin, l.definition, running)
	}
	switch {
	case err == nil:
		l.draft, l.digests, l.keys = next, digests, keys
	case len(writes) == 1:
		writes[0].err = err
	default:
		for i := range writes {
			l.take(ctx, writes[i:i+1])
		}
	}
}
