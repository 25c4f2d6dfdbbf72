package seqmark

import "context"

// memory is a store that ends with its allocator.
type memory struct {
	turn turn
	db   *connection
	sql  *sqlStore
}

func openMemory(context.Context) (store, error) {
	db, err := connect("memory", ":memory:")
	if err != nil {
		return nil, storeFailure("memory", err)
	}
	m := &memory{make(turn, 1), db, newSQLStore()}
	return m, m.sql.create(db)
}

func (m *memory) call(ctx context.Context, action, name, body string) (string, error) {
	if err := m.turn.wait(ctx); err != nil {
		return "", err
	}
	defer m.turn.end()
	return m.sql.api(m.db, action, name, body)
}

func (m *memory) close() {
	m.turn <- struct{}{}
	defer m.turn.end()
	m.sql.close()
	m.db.close()
}
