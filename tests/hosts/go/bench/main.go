// Bench STORE prints the millions a second of Next and of uuid.New.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/google/uuid"

	"seqmark"
)

func rate(work func(*testing.B)) float64 {
	result := testing.Benchmark(work)
	return float64(result.N) / result.T.Seconds() / 1e6
}

func main() {
	ctx := context.Background()
	ids, err := seqmark.Open(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()
	ours := rate(func(b *testing.B) {
		for b.Loop() {
			if _, err := ids.Next(ctx, "orders"); err != nil {
				log.Fatal(err)
			}
		}
	})
	fmt.Println(ours, rate(func(b *testing.B) {
		for b.Loop() {
			uuid.New()
		}
	}))
}
