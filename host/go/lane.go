package seqmark

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A run is twice as long as the last, up to this. It is the most that is wasted by dropping one.
	runIDsMax = 1 << 16
	// After fetching ahead has failed, this is how long it is left to those who need the block.
	aheadPause = time.Second
)

// run is IDs that have been taken from the holder, for goroutines to count through with no lock.
type run struct {
	Block
	life  uint32
	taken atomic.Int64
}

// turn is a lock that can be waited for with a context.
type turn chan struct{}

func (t turn) wait(ctx context.Context) error {
	if ctx.Err() == nil {
		select {
		case t <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return ErrUnavailable.errorf("gave up waiting for the store: %w", context.Cause(ctx))
}

func (t turn) end() { <-t }

// lane is one sequence's way from the store to its callers.
type lane struct {
	ids  *IDs
	name string
	run  atomic.Pointer[run]
	// Whoever has it is the only one bringing this sequence a block.
	fetching turn
	// It is held while IDs are taken from the holder, so that they come out in order.
	taking      sync.Mutex
	aheadFailed atomic.Int64
}

func (l *lane) fromRun() (int64, bool) {
	if r := l.run.Load(); r != nil && r.life == life() {
		if place := r.taken.Add(1) - 1; place < r.Count {
			return r.First + place*r.Step, true
		}
	}
	return 0, false
}

func (l *lane) take() (one taken, err error) {
	seen := l.ids.noticeSnapshot()
	l.taking.Lock()
	defer l.taking.Unlock()
	if one.id, one.ok = l.fromRun(); one.ok {
		return one, nil
	}
	if one, err = l.ids.holder.take(l.name); one.ok && !one.expires {
		most := int64(1)
		if last := l.run.Load(); last != nil {
			most = min(2*last.Count+1, runIDsMax)
		}
		l.run.Store(&run{Block: l.ids.holder.takeUpTo(l.name, uint64(most)), life: seen})
	}
	return one, err
}

// until fetches blocks until take gives something.
func (l *lane) until(ctx context.Context, purpose string, count uint64, take func() (taken, error)) (taken, error) {
	one, err := take()
	if !one.ok && err == nil {
		one, err = l.fetchUntil(ctx, purpose, count, take)
	}
	if one.isLow && one.ok {
		l.fetchAhead(purpose)
	}
	return one, err
}

func (l *lane) fetchUntil(ctx context.Context, purpose string, count uint64, take func() (taken, error)) (taken, error) {
	if err := l.fetching.wait(ctx); err != nil {
		return taken{}, err
	}
	defer l.fetching.end()
	for {
		if one, err := take(); one.ok || err != nil {
			return one, err
		}
		if err := l.fetch(ctx, purpose, count); err != nil {
			return taken{}, err
		}
	}
}

func (l *lane) fetch(ctx context.Context, purpose string, count uint64) error {
	wanted, err := l.ids.holder.ask(l.name, count, purpose == "block")
	if err != nil {
		return err
	}
	var reserved reservation
	if err := l.ids.call(ctx, "reserve?purpose="+purpose, wanted.name, wanted, &reserved); err != nil {
		return err
	}
	// If a snapshot was taken meanwhile, this makes the holder refuse the block.
	l.ids.noticeSnapshot()
	return l.ids.holder.supply(wanted, reserved)
}

func (l *lane) fetchAhead(purpose string) {
	if time.Since(time.UnixMilli(l.aheadFailed.Load())).Abs() < aheadPause {
		return
	}
	select {
	case l.fetching <- struct{}{}:
		go func() {
			defer l.fetching.end()
			if l.fetch(l.ids.open, purpose, 1) != nil {
				l.aheadFailed.Store(time.Now().UnixMilli())
			}
		}()
	default:
	}
}

// drop gives up its IDs, and a block that is on its way.
func (l *lane) drop() {
	l.fetching <- struct{}{}
	defer l.fetching.end()
	l.taking.Lock()
	defer l.taking.Unlock()
	l.ids.holder.dropBlock(l.name)
	l.run.Store(nil)
}

func (ids *IDs) call(ctx context.Context, action, name string, request, reply any) (err error) {
	if ids.open.Err() != nil {
		return ErrInvalid.errorf("this allocator has been closed")
	}
	var body []byte
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return ErrInvalid.errorf("a setting is an integer, a bool or a string: %w", err)
		}
	}
	answer, err := ids.store.call(ctx, action, name, string(body))
	if err == nil && json.Unmarshal([]byte(answer), reply) != nil {
		return ErrOther.errorf("the store's reply cannot be read: %.200q", answer)
	}
	return err
}
