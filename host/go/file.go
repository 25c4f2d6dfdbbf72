package seqmark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// "SQMK", in the file's header.
const applicationID = "1397837131"

// file is a SQLite file as the store. It is open only during a call, so one that is replaced is never mixed with its old log.
type file struct {
	turn           turn
	path           string
	sql            *sqlStore
	witness        *connection
	mayMake        bool
	allowsReuse    bool
	isMountChecked bool
}

func openFile(ctx context.Context, given string, o options, isDefault bool) (store, error) {
	// Absolute, so that a later change of folder does not change its meaning.
	path, err := filepath.Abs(given)
	if err != nil {
		return nil, storeFailure(given, err)
	}
	f := &file{turn: make(turn, 1), path: path, sql: newSQLStore(), mayMake: o.create || isDefault, allowsReuse: o.allowReuse}
	f.sql.witness = f.openWitness
	if _, err = f.sql.api(nil, "check-path", given, ""); err == nil && o.create {
		_, err = f.call(ctx, "make", "", "")
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *file) close() {
	f.turn <- struct{}{}
	defer f.turn.end()
	f.sql.close()
}

func (f *file) call(ctx context.Context, action, name, body string) (string, error) {
	if err := f.turn.wait(ctx); err != nil {
		return "", err
	}
	defer f.turn.end()
	reply, err := f.attempt(action, name, body)
	if err != nil {
		return "", storeFailure(f.path, err)
	}
	return reply, nil
}

func (f *file) attempt(action, name, body string) (reply string, err error) {
	isThere, err := f.isThere()
	if err == nil && !isThere && f.mayMake && (action == "create" || action == "make") {
		isThere, err = true, f.create()
	}
	switch {
	case err != nil:
		return "", err
	case !isThere && f.mayMake:
		return "", ErrNotFound.errorf("there is no store at %s; Create makes one", f.path)
	case !isThere:
		return "", ErrNotFound.errorf("there is no store at %s; check the path. If there never was one, `seqmark init` or the option seqmark.Create makes it", f.path)
	}
	// One that goes missing later is lost, and not new.
	if f.mayMake = false; action == "make" {
		return "", nil
	}
	// Links are followed, because the log lies beside the real file.
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return "", err
	}
	err = f.using(path, func(db *connection) error {
		if rows, err := db.query("PRAGMA application_id"); err != nil {
			return err
		} else if rows[0][0] != applicationID {
			return ErrOther.errorf("%s is not a Seqmark store, but another program's database", path)
		}
		if err = f.tellOfFile(db, path); err == nil {
			reply, err = f.sql.api(db, action, name, body)
		}
		return err
	})
	return reply, err
}

// SQLite would take a missing or empty file for a new database, and throw its log away.
func (f *file) isThere() (bool, error) {
	_, noLog := os.Stat(f.path + "-wal")
	about, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && noLog != nil:
		return false, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, ErrOther.errorf("%s is gone, but its log is there; put it back, or delete %[1]s-wal too", f.path)
	case err != nil:
		return false, err
	case about.IsDir():
		return false, ErrOther.errorf("%s is a folder, and a store is a file", f.path)
	case about.Size() == 0:
		return false, ErrOther.errorf("%s is empty. If it was a store, restore a backup; if not, delete it first", f.path)
	}
	return true, nil
}

func (f *file) using(path string, work func(*connection) error) error {
	db, err := connectFile(path)
	if err != nil {
		return err
	}
	defer func() {
		db.close()
		if f.witness != nil {
			f.witness.close()
			f.witness = nil
		}
	}()
	return work(db)
}

func (f *file) openWitness() (db *connection, err error) {
	if f.witness == nil {
		if err = makeWitness(); err == nil {
			f.witness, err = connectFile(witnessFile())
		}
	}
	return f.witness, err
}

// tellOfFile is for a file that is at path, or is a draft that will be.
func (f *file) tellOfFile(db *connection, path string) error {
	facts, err := fileFacts(db.path, path)
	if err != nil {
		return err
	}
	if !f.isMountChecked {
		facts["mounts"] = readOrNothing("/proc/self/mountinfo")
	}
	tell := func(action string, members map[string]any) error {
		body, _ := json.Marshal(members)
		_, err := f.sql.api(db, action, "", string(body))
		return err
	}
	if err = tell("witness", whereabouts(path)); err == nil {
		err = tell("file", facts)
	}
	f.isMountChecked = err == nil && db.path == path
	return err
}

// It is filled under another name, so that nobody sees half a store.
func (f *file) create() error {
	folder := filepath.Dir(f.path)
	if _, err := os.Stat(filepath.Join(folder, "seqmark-store")); err == nil {
		return ErrOther.errorf("%s has a store of seqmark-file.wasm, and a second would start every sequence again", folder)
	}
	lasting := folder
	for _, err := os.Stat(lasting); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(lasting) {
		lasting = filepath.Dir(lasting)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".seqmark-")
	if err != nil {
		return err
	}
	err = errors.Join(draft.Close(), f.using(draft.Name(), func(db *connection) error {
		return f.fill(db, filepath.Join(real, filepath.Base(f.path)))
	}))
	if err == nil {
		err = os.Link(draft.Name(), f.path)
	}
	_ = os.Remove(draft.Name())
	// Another program may have made the store meanwhile, and even drawn from it.
	if isThere, _ := f.isThere(); !isThere {
		return err
	}
	return syncFolders(folder, lasting)
}

func (f *file) fill(db *connection, path string) (err error) {
	if err = f.tellOfFile(db, path); err == nil && f.allowsReuse {
		_, err = f.sql.api(db, "allow-reuse", "", "")
	}
	if err == nil {
		err = f.sql.create(db)
	}
	if err != nil {
		return err
	}
	return db.execute(fmt.Sprintf("PRAGMA application_id=%s; PRAGMA journal_mode=WAL", applicationID))
}

// A store that vanished in a power cut would start again.
func syncFolders(innermost, outermost string) error {
	for each := innermost; runtime.GOOS != "windows"; each = filepath.Dir(each) {
		folder, err := os.Open(each)
		if err == nil {
			err = errors.Join(folder.Sync(), folder.Close())
		}
		if err != nil || each == outermost {
			return err
		}
	}
	return nil
}
