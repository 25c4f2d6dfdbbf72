// Driver STORE takes the steps of conformance.txt. Driver STORE NAME prints IDs until it is killed.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"seqmark"
)

func settings(words []string) seqmark.Settings {
	all := seqmark.Settings{}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		all[name] = text
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
			all[name] = integer
		} else if text == "true" {
			all[name] = true
		}
	}
	return all
}

func described(sequence seqmark.Sequence, err error) (any, error) {
	next := "none"
	if sequence.Next != nil {
		next = fmt.Sprint(*sequence.Next)
	}
	return fmt.Sprint(sequence.Name, " ", sequence.Start, " ", sequence.Step, " ", next), err
}

// crowd says how many different IDs four goroutines get.
func crowd(ctx context.Context, ids *seqmark.IDs, name string, each int64) (any, error) {
	var group sync.WaitGroup
	var drawn [4][]int64
	var failures [4]error
	for place := range drawn {
		group.Go(func() {
			for range each {
				id, err := ids.Next(ctx, name)
				drawn[place], failures[place] = append(drawn[place], id), errors.Join(failures[place], err)
			}
		})
	}
	group.Wait()
	different := map[int64]bool{}
	for _, own := range drawn {
		for _, id := range own {
			different[id] = true
		}
	}
	return len(different), errors.Join(failures[:]...)
}

func step(ctx context.Context, ids *seqmark.IDs, verb, name string, rest []string) (any, error) {
	words := append(rest, "", "")
	count, _ := strconv.ParseInt(words[0], 10, 64)
	switch verb {
	case "create":
		return described(ids.Create(ctx, name, settings(rest)))
	case "ensure":
		return described(ids.CreateIfMissing(ctx, name, settings(rest)))
	case "alter":
		return described(ids.Alter(ctx, name, settings(rest)))
	case "describe":
		return described(ids.Describe(ctx, name))
	case "advance":
		return described(ids.Advance(ctx, name, seqmark.Advance{To: words[0]}))
	case "next":
		return ids.Next(ctx, name)
	case "hurry":
		ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		_, err := ids.Next(ctx, name)
		return errors.Is(err, context.DeadlineExceeded) && errors.Is(err, seqmark.ErrUnavailable), nil
	case "block":
		block, err := ids.NextBlock(ctx, name, count)
		return fmt.Sprint(block.First, block.Step, block.Count), err
	case "number":
		return ids.NextNumber(ctx, name)
	case "issue":
		entry, err := ids.Issue(ctx, name, seqmark.Document{Key: words[0], Date: words[1]})
		return entry.Number + " " + entry.Date, err
	case "void":
		line, err := ids.Void(ctx, name, words[0], words[1])
		return line.Fate, err
	case "ledger":
		var lines []string
		for line, err := range ids.Ledger(ctx, name, seqmark.Dates{}) {
			if err != nil {
				return nil, err
			}
			lines = append(lines, line.Number+":"+line.Fate+":"+line.Key)
		}
		return strings.Join(lines, " "), nil
	case "totals":
		totals, err := ids.LedgerTotals(ctx, name, seqmark.Dates{From: words[0], To: words[1]})
		return fmt.Sprintf("%d issued, %d voided", totals.Issued, totals.Voided), err
	case "crowd":
		return crowd(ctx, ids, name, count)
	case "drop":
		ids.DropAll()
		return "dropped", nil
	}
	return nil, fmt.Errorf("there is no step %s", verb)
}

func open(ctx context.Context, store string) (*seqmark.IDs, error) {
	if store == "forgetful" {
		return seqmark.OpenForgetfulForTests(ctx)
	}
	return seqmark.Open(ctx, store)
}

func main() {
	ctx := context.Background()
	ids, err := open(ctx, os.Args[1])
	if errors.Is(err, seqmark.ErrNotFound) && len(os.Args) == 2 {
		fmt.Println("error", seqmark.ErrNotFound)
		return
	} else if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()
	for len(os.Args) > 2 {
		id, err := ids.Next(ctx, os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(id)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		answer, err := step(ctx, ids, words[0], words[1], words[2:])
		var code seqmark.Code
		if errors.As(err, &code) {
			log.Print(err)
			answer = "error " + string(code)
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(answer)
	}
}
