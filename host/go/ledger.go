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

func (dates Dates) listing(terms map[string]string) string {
	terms["from"], terms["to"] = dates.From, dates.To
	query := url.Values{}
	for key, value := range terms {
		if value != "" {
			query.Set(key, value)
		}
	}
	return "ledger?" + query.Encode()
}

// Totals are how many numbers of a listing have each fate.
type Totals struct {
	Issued  uint64 `json:"issued,string"`
	Voided  uint64 `json:"voided,string"`
	Skipped uint64 `json:"skipped,string"`
	Earlier uint64 `json:"earlier,string"`
	InDoubt uint64 `json:"in-doubt,string"`
	Missing uint64 `json:"missing,string"`
}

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
			var page struct {
				Lines []LedgerLine `json:"lines"`
				Next  string       `json:"next"`
			}
			if err := ids.ask(ctx, dates.listing(map[string]string{"limit": "1000", "after": after}), name, nil, &page); err != nil {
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

// LedgerTotals counts what Ledger would list.
func (ids *IDs) LedgerTotals(ctx context.Context, name string, dates Dates) (Totals, error) {
	var page struct {
		Totals Totals `json:"totals"`
	}
	err := ids.ask(ctx, dates.listing(map[string]string{"limit": "1", "totals": "true"}), name, nil, &page)
	return page.Totals, err
}
