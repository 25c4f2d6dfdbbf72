package seqmark

import (
	"context"
	"iter"
	"net/url"
	"time"
)

// Document is what a ledger's number is for.
type Document struct {
	// The same key always gets the same number.
	Key string `json:"key"`
	// Such as 2030-12-31, which [time.DateOnly] writes. Its period gives the number. Empty is today.
	Date string `json:"date,omitempty"`
}

// Entry is what a ledger has for a key.
type Entry struct {
	Number string `json:"number"`
	// The date that the key was first given with, or else the day on which it was issued.
	Date string `json:"date"`
	// A sentence that says so, if that is not the date that you have just given.
	Note string `json:"note"`
}

// LedgerLine is one number of a ledger, or a run of them that have no entries.
type LedgerLine struct {
	// issued, voided, skipped, earlier, in-doubt or missing.
	Fate   string `json:"fate"`
	Number string `json:"number"`
	// The last of a run.
	Last     string    `json:"last"`
	Count    uint64    `json:"count,string"`
	Key      string    `json:"key"`
	Date     string    `json:"date"`
	At       time.Time `json:"at"`
	Actor    string    `json:"actor"`
	Reason   string    `json:"reason"`
	VoidedAt time.Time `json:"voided_at"`
	VoidedBy string    `json:"voided_by"`
}

// Dates limit a listing. Each is a year, a month or a day, such as 2030, 2030-12 or 2030-12-31, or is empty.
type Dates struct{ From, To string }

// Issue gives a ledger's number for a document, which it issues and records if the key is new. It is safe to call it
// again after any error.
func (ids *IDs) Issue(ctx context.Context, name string, document Document) (entry Entry, err error) {
	if err = checkText(document.Key); err == nil {
		err = ids.ask(ctx, "number", name, document, &entry)
	}
	return entry, err
}

// Void voids a number of a ledger. It is never issued again.
func (ids *IDs) Void(ctx context.Context, name, number, reason string) (line LedgerLine, err error) {
	err = ids.ask(ctx, "void", name, map[string]string{"number": number, "reason": reason}, &line)
	return line, err
}

// Ledger lists a ledger, which accounts for every number from the first to the last. An error ends it.
func (ids *IDs) Ledger(ctx context.Context, name string, dates Dates) iter.Seq2[LedgerLine, error] {
	return func(yield func(LedgerLine, error) bool) {
		for after := ""; ; {
			query := url.Values{}
			for key, value := range map[string]string{"limit": "1000", "from": dates.From, "to": dates.To, "after": after} {
				if value != "" {
					query.Set(key, value)
				}
			}
			var page struct {
				Lines []LedgerLine `json:"lines"`
				Next  string       `json:"next"`
			}
			if err := ids.ask(ctx, "ledger?"+query.Encode(), name, nil, &page); err != nil {
				yield(LedgerLine{}, err)
				return
			}
			for _, line := range page.Lines {
				if !yield(line, nil) {
					return
				}
			}
			if after = page.Next; after == "" {
				return
			}
		}
	}
}
