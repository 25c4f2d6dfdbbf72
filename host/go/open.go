package seqmark

import (
	"context"
	"os"
	"regexp"
	"strings"
	"time"
)

type options struct {
	token              string
	timeout            time.Duration
	create, allowReuse bool
}

// An Option changes how a store is opened.
type Option func(*options)

// Token is for a server. The default is SEQMARK_TOKEN.
func Token(token string) Option { return func(o *options) { o.token = token } }

// Timeout is how long to wait for one reply of a server. The default is ten seconds.
func Timeout(timeout time.Duration) Option { return func(o *options) { o.timeout = timeout } }

// Create makes a file that is missing. Every sequence in a new one starts from the beginning.
func Create() Option { return func(o *options) { o.create = true } }

// AllowReuse lets [Create] make a store where this machine has drawn from one, whose IDs will be issued again.
func AllowReuse() Option { return func(o *options) { o.allowReuse = true } }

var scheme = regexp.MustCompile(`^\s*(\w+)://`)

func read(given []Option) options {
	o := options{token: os.Getenv("SEQMARK_TOKEN"), timeout: 10 * time.Second}
	for _, option := range given {
		option(&o)
	}
	return o
}

// Open opens a SQLite file, or one or more servers with commas between their URLs. It sends them nothing yet.
func Open(ctx context.Context, location string, given ...Option) (*IDs, error) {
	o, found := read(given), scheme.FindStringSubmatch(location)
	switch {
	case found == nil:
		return opened(openFile(ctx, location, o, false))
	case strings.HasPrefix(strings.ToLower(found[1]), "http"):
		return opened(openServer(location, o))
	default:
		return nil, ErrInvalid.errorf("a store is a file or a Seqmark server; put one before that database")
	}
}

// OpenDefault opens the seqmark command's store: SEQMARK_STORE, or else the file in this account's data folder, which
// the first [IDs.Create] makes.
func OpenDefault(ctx context.Context, given ...Option) (*IDs, error) {
	if location, isSet := os.LookupEnv("SEQMARK_STORE"); isSet {
		return Open(ctx, location, given...)
	}
	path, err := defaultStore()
	if err != nil {
		return nil, err
	}
	return opened(openFile(ctx, path, read(given), true))
}

// OpenForgetfulForTests opens an empty store in memory. Each one gives the same IDs, so it is only for tests.
func OpenForgetfulForTests(ctx context.Context) (*IDs, error) {
	return opened(openMemory(ctx))
}

func opened(store store, err error) (*IDs, error) {
	if err != nil {
		return nil, err
	}
	return newIDs(store), nil
}
