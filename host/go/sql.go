package seqmark

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/binary"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
)

//go:embed seqmark-sql.core.wasm
var sqlBinary []byte

// sqlStore has every rule of a store, over connections to SQLite. It is for one goroutine at a time.
type sqlStore struct {
	instance
	// Those of the call under way.
	db      *connection
	witness func() (*connection, error)
}

type sqlStoreKey struct{}

func storeOf(ctx context.Context) *sqlStore { return ctx.Value(sqlStoreKey{}).(*sqlStore) }

var sqlModule = newModule(sqlBinary, func(ctx context.Context, runtime wazero.Runtime) error {
	add := func(name string, functions map[string]any) error {
		builder := runtime.NewHostModuleBuilder("seqmark:hosting/" + name + "@1.1.0")
		for export, function := range functions {
			builder.NewFunctionBuilder().WithFunc(function).Export(export)
		}
		_, err := builder.Instantiate(ctx)
		return err
	}
	return errors.Join(add("sql", map[string]any{
		"begin": func(ctx context.Context, writes, out uint32) {
			s := storeOf(ctx)
			s.setResult(out, s.db.failure(s.db.begin(writes != 0)))
		},
		"run": func(ctx context.Context, at, length, first, count, out uint32) {
			storeOf(ctx).runStatement(at, length, first, count, out)
		},
		"commit": func(ctx context.Context, out uint32) {
			s := storeOf(ctx)
			s.setResult(out, s.db.failure(s.db.execute("COMMIT")))
		},
		// It fails if there is no transaction.
		"rollback": func(ctx context.Context) { _ = storeOf(ctx).db.execute("ROLLBACK") },
	}), add("system", map[string]any{
		"now-ms": nowMs,
		"random": func() uint64 {
			var bits [8]byte
			rand.Read(bits[:])
			return binary.LittleEndian.Uint64(bits[:])
		},
		"pause": func(micros uint32) { time.Sleep(time.Duration(micros) * time.Microsecond) },
		"warn": func(ctx context.Context, at, length uint32) {
			slog.Warn("seqmark: " + string(storeOf(ctx).bytes(at, length)))
		},
	}))
})

func newSQLStore() *sqlStore {
	s := &sqlStore{}
	s.instance = instance{module: sqlModule, ctx: context.WithValue(context.Background(), sqlStoreKey{}, s)}
	return s
}

func (s *sqlStore) runStatement(at, length, first, count, out uint32) {
	statement, values := string(s.bytes(at, length)), make([]any, count)
	for place := range count {
		values[place] = s.text(first + 8*place)
	}
	var rows [][]string
	var failure *Error
	if strings.HasPrefix(statement, "/* witness */") {
		db, err := s.witness()
		if err == nil {
			rows, err = db.query(statement, values...)
		}
		if err != nil {
			failure = ErrOther.errorf("%s: %w", witnessFile(), err)
		}
	} else {
		var err error
		rows, err = s.db.query(statement, values...)
		failure = s.db.failure(err)
	}
	if s.setResult(out, failure); failure != nil {
		return
	}
	list := s.allocate(4, 8*len(rows))
	for place, row := range rows {
		cells := s.allocate(4, 8*len(row))
		for column, cell := range row {
			s.setText(cells+8*uint32(column), validText(cell))
		}
		s.setSpan(list+8*uint32(place), uint64(cells), uint64(len(row)))
	}
	s.setSpan(out+4, uint64(list), uint64(len(rows)))
}

func (s *sqlStore) create(db *connection) error {
	s.db = db
	return s.guard(func() error { return s.call("seqmark:hosting/api@1.1.0#create-store", 4, func(uint32) {}) })
}

func (s *sqlStore) api(db *connection, action, name, body string) (reply string, err error) {
	s.db = db
	err = s.guard(func() error {
		var arguments []uint64
		for _, text := range []string{action, name, body} {
			at, length := s.lower(validText(text))
			arguments = append(arguments, at, length)
		}
		return s.call("seqmark:hosting/api@1.1.0#call", 4, func(at uint32) { reply = s.text(at) }, arguments...)
	})
	return reply, err
}
