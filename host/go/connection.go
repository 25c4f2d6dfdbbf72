package seqmark

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
)

const (
	lockWait = 4 * time.Second
	// SQLite's own back-off grows to 100 ms, which lets one busy process starve the others.
	lockPoll = 500 * time.Microsecond
)

var passing = []int{
	lib.SQLITE_BUSY, lib.SQLITE_LOCKED, lib.SQLITE_PROTOCOL, lib.SQLITE_FULL, lib.SQLITE_IOERR,
	lib.SQLITE_CANTOPEN, lib.SQLITE_READONLY, lib.SQLITE_PERM, lib.SQLITE_NOMEM,
}

// connection is one connection to a SQLite file, which is a store or the witness.
type connection struct {
	path string
	pool *sql.DB
	conn *sql.Conn
}

func connectFile(path string) (*connection, error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw"}
	return connect(path, address.String())
}

func connect(path, address string) (c *connection, err error) {
	c = &connection{path: path}
	if c.pool, err = sql.Open("sqlite", address); err != nil {
		return nil, err
	}
	if c.conn, err = c.pool.Conn(context.Background()); err == nil {
		// On macOS, only fullfsync reaches the disk.
		err = errors.Join(c.waitForLocks(lockWait), c.execute("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA cell_size_check=ON"))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	_ = c.pool.Close()
}

func (c *connection) execute(statements string) error {
	_, err := c.conn.ExecContext(context.Background(), statements)
	return err
}

func (c *connection) waitForLocks(wait time.Duration) error {
	return c.execute(fmt.Sprintf("PRAGMA busy_timeout=%d", wait.Milliseconds()))
}

func (c *connection) begin(writes bool) error {
	if !writes {
		return c.execute("BEGIN")
	}
	err := c.waitForLocks(0)
	for began := time.Now(); err == nil || (sqliteCode(err) == lib.SQLITE_BUSY && time.Since(began) < lockWait); time.Sleep(lockPoll) {
		if err = c.execute("BEGIN IMMEDIATE"); err == nil {
			break
		}
	}
	return errors.Join(err, c.waitForLocks(lockWait))
}

func (c *connection) query(statement string, values ...any) (all [][]string, err error) {
	rows, err := c.conn.QueryContext(context.Background(), statement, values...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		columns, _ := rows.Columns()
		row, cells := make([]string, len(columns)), make([]any, len(columns))
		for place := range row {
			cells[place] = &row[place]
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func sqliteCode(err error) int {
	if cause := (*sqlite.Error)(nil); errors.As(err, &cause) {
		return cause.Code() & 0xFF
	}
	return 0
}

func (c *connection) failure(err error) *Error { return storeFailure(c.path, err) }

// storeFailure gives our code to an error of SQLite's or the system's.
func storeFailure(path string, err error) (failure *Error) {
	if err == nil || errors.As(err, &failure) {
		return failure
	}
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) || slices.Contains(passing, sqliteCode(err)) {
		return ErrUnavailable.errorf("cannot use the store at %s: %w", path, err)
	}
	return ErrOther.errorf("cannot use the store at %s: %w", path, err)
}
