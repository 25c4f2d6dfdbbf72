// Package seqmark gives unique 64-bit IDs. A crash can leave a gap, but never repeats an ID.
//
//	ids, err := seqmark.Open(ctx, "https://ids.example", seqmark.Token(token))
//	id, err := ids.Next(ctx, "orders")
//
// It runs Seqmark's allocator under wazero, with no cgo.
package seqmark

import (
	"context"
	"sync"
	"sync/atomic"
)

// store is the WIT's api.call. Any goroutine can make it.
type store interface {
	call(ctx context.Context, action, name, body string) (string, error)
	close()
}

// IDs is an allocator. Goroutines can share it.
type IDs struct {
	store  store
	holder holder
	// It ends when the allocator is closed.
	open  context.Context
	close context.CancelFunc
	// A lane for each key, and for each spelling that has given an ID.
	byKey, bySpelling sync.Map
	last              atomic.Pointer[spelled]
	lifeSeen          atomic.Uint32
	dropping          sync.Mutex
}

type spelled struct {
	name string
	lane *lane
}

// Block is Count IDs: First, First + Step, and so on.
type Block struct{ First, Step, Count int64 }

func newIDs(store store) *IDs {
	ids := &IDs{store: store, holder: holder{instance: instance{module: holderModule, ctx: context.Background()}}}
	ids.open, ids.close = context.WithCancel(context.Background())
	ids.lifeSeen.Store(life())
	return ids
}

// Next gives the next ID. The context counts only if it has to wait for the store.
func (ids *IDs) Next(ctx context.Context, name string) (int64, error) {
	if last := ids.last.Load(); last != nil && last.name == name {
		if id, ok := last.lane.fromRun(); ok {
			return id, nil
		}
	}
	return ids.nextSlowly(ctx, name)
}

func (ids *IDs) nextSlowly(ctx context.Context, name string) (int64, error) {
	if known, ok := ids.bySpelling.Load(name); ok {
		if id, ok := known.(*spelled).lane.fromRun(); ok {
			return id, nil
		}
		// Only now, so that two sequences in turn do not write it at every draw.
		ids.last.Store(known.(*spelled))
	}
	one, err := ids.draw(name, func(l *lane) (taken, error) { return l.until(ctx, "ids", 1, l.take) })
	return one.id, err
}

// NextBlock gives exactly count evenly spaced IDs.
func (ids *IDs) NextBlock(ctx context.Context, name string, count int64) (block Block, err error) {
	if count < 0 {
		return block, ErrInvalid.errorf("a count cannot be %d", count)
	}
	_, err = ids.draw(name, func(l *lane) (taken, error) {
		return l.until(ctx, "block", uint64(count), func() (_ taken, err error) {
			ids.noticeSnapshot()
			l.taking.Lock()
			defer l.taking.Unlock()
			if block, err = ids.holder.takeBlock(name, uint64(count)); block.Count > 0 {
				// Those come before the block, and Next must not go back.
				l.run.Store(nil)
			}
			return taken{ok: block.Count > 0}, err
		})
	})
	return block, err
}

// NextNumber gives the next ID in its sequence's format. For a ledger, use [IDs.Issue].
func (ids *IDs) NextNumber(ctx context.Context, name string) (string, error) {
	one, err := ids.draw(name, func(l *lane) (taken, error) {
		return l.until(ctx, "numbers", 1, func() (taken, error) {
			ids.noticeSnapshot()
			return ids.holder.takeNumber(name)
		})
	})
	return one.number, err
}

func (ids *IDs) draw(name string, work func(*lane) (taken, error)) (taken, error) {
	if known, ok := ids.bySpelling.Load(name); ok {
		return work(known.(*spelled).lane)
	}
	asked, err := ids.holder.ask(name, 1, false)
	if err != nil {
		return taken{}, err
	}
	found, wasThere := ids.byKey.LoadOrStore(asked.key, &lane{ids: ids, name: asked.name, fetching: make(turn, 1)})
	one, err := work(found.(*lane))
	if err == nil {
		// Another caller may have failed meanwhile, and taken it out.
		kept, _ := ids.byKey.LoadOrStore(asked.key, found)
		ids.bySpelling.Store(name, &spelled{name, kept.(*lane)})
	} else if !wasThere && found.(*lane).run.Load() == nil && codeOf(err) == ErrNotFound {
		// So that names which do not exist take up no memory.
		ids.byKey.CompareAndDelete(asked.key, found)
	}
	return one, err
}

// DropAll gives up every ID in memory. Call it first after a snapshot that Linux does not tell of.
func (ids *IDs) DropAll() {
	ids.holder.dropAll()
	for _, each := range ids.byKey.Range {
		each.(*lane).taking.Lock()
		each.(*lane).run.Store(nil)
		each.(*lane).taking.Unlock()
	}
}

// noticeSnapshot drops the blocks that another copy of this machine may have too, and says which life it is.
func (ids *IDs) noticeSnapshot() uint32 {
	now := life()
	if now != ids.lifeSeen.Load() {
		ids.dropping.Lock()
		defer ids.dropping.Unlock()
		if now != ids.lifeSeen.Load() {
			ids.holder.dropAll()
			ids.lifeSeen.Store(now)
		}
	}
	return now
}

// Close gives up its IDs and connections. Later calls fail.
func (ids *IDs) Close() error {
	ids.close()
	for _, each := range ids.byKey.Range {
		each.(*lane).drop()
	}
	ids.store.close()
	ids.holder.mutex.Lock()
	defer ids.holder.mutex.Unlock()
	ids.holder.close()
	return nil
}
