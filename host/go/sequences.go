package seqmark

import (
	"context"
	"maps"
)

// Settings are by the names that the HTTP API has, such as "start", "block_size" or "format".
type Settings map[string]any

// Sequence is a sequence as its store has it.
type Sequence struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Start    int64  `json:"start,string"`
	Step     int64  `json:"step,string"`
	Min      int64  `json:"min,string"`
	Max      int64  `json:"max,string"`
	Format   string `json:"format"`
	IsLedger bool   `json:"ledger"`
	IsPaused bool   `json:"paused"`
	// The last ID reserved, if any has been.
	Tidemark *int64 `json:"tidemark,string"`
	// The first ID of the next block. Nil if the sequence is exhausted.
	Next *int64 `json:"next,string"`
	// Sentences that the operator should read.
	Notes []string `json:"notes"`
}

// Advance says where to move a sequence. Give To or Past: an ID in decimal, or a number in the sequence's format.
type Advance struct {
	To   string `json:"to,omitempty"`
	Past string `json:"past,omitempty"`
	// "id" or "number", if the value could be either.
	As string `json:"as,omitempty"`
	// For a ledger, which lists it.
	Reason string `json:"reason,omitempty"`
}

// ask makes a call about a sequence, whose name it checks first.
func (ids *IDs) ask(ctx context.Context, action, name string, request, reply any) error {
	asked, err := ids.holder.ask(name, 1, false)
	if err != nil {
		return err
	}
	return ids.call(ctx, action, asked.name, request, reply)
}

func (ids *IDs) change(ctx context.Context, action, name string, request any) (sequence Sequence, err error) {
	err = ids.ask(ctx, action, name, request, &sequence)
	// That code leaves it open whether the change was made.
	if err == nil || codeOf(err) == ErrUnavailable {
		asked, _ := ids.holder.ask(name, 1, false)
		if found, ok := ids.byKey.Load(asked.key); ok {
			found.(*lane).drop()
		}
	}
	return sequence, err
}

// Create creates a sequence. A name that was deleted carries on from its old tidemark.
func (ids *IDs) Create(ctx context.Context, name string, settings Settings) (Sequence, error) {
	named := Settings{}
	maps.Copy(named, settings)
	named["name"] = name
	return ids.change(ctx, "create", name, named)
}

// CreateIfMissing creates a sequence, unless it is there. Then its definition stays as it is.
func (ids *IDs) CreateIfMissing(ctx context.Context, name string, settings Settings) (Sequence, error) {
	// Looking first lets a token that can only issue get through.
	sequence, err := ids.Describe(ctx, name)
	if codeOf(err) == ErrNotFound {
		sequence, err = ids.Create(ctx, name, settings)
	}
	if codeOf(err) == ErrAlreadyExists {
		return ids.Describe(ctx, name)
	}
	return sequence, err
}

// Describe gives a sequence's definition and tidemark.
func (ids *IDs) Describe(ctx context.Context, name string) (sequence Sequence, err error) {
	err = ids.ask(ctx, "describe", name, nil, &sequence)
	return sequence, err
}

// Alter changes a definition, and drops the IDs that this allocator holds of it. It never moves the tidemark back.
func (ids *IDs) Alter(ctx context.Context, name string, settings Settings) (Sequence, error) {
	return ids.change(ctx, "alter", name, settings)
}

// Advance moves a sequence forward, and drops the IDs that this allocator holds of it.
func (ids *IDs) Advance(ctx context.Context, name string, advance Advance) (Sequence, error) {
	return ids.change(ctx, "advance", name, advance)
}
