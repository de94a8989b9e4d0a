package test

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// postgresURL skips the test if there is no server, unless CREDENCE_TEST_REQUIRE forbids that.
func postgresURL(t *testing.T) string {
	t.Helper()
	url := os.Getenv("CREDENCE_TEST_POSTGRES")
	if url == "" {
		require.Empty(t, os.Getenv("CREDENCE_TEST_REQUIRE"), "CREDENCE_TEST_REQUIRE is set, so CREDENCE_TEST_POSTGRES must hold a URL")
		t.Skip("CREDENCE_TEST_POSTGRES holds no URL")
	}
	return url
}

func TestTheManualsSQLGivesTheFitToTheRows(t *testing.T) {
	db, err := pgx.Connect(t.Context(), postgresURL(t))
	require.NoError(t, err)
	defer func() { _ = db.Close(context.Background()) }()
	_, err = db.Exec(t.Context(), "CREATE TEMPORARY TABLE orders (arm text, store integer, spend double precision, pre double precision)")
	require.NoError(t, err)
	orders := someOrders(3000, 1e6)
	orders[5].Pre = nil
	_, err = db.CopyFrom(t.Context(), pgx.Identifier{"orders"}, []string{"arm", "store", "spend", "pre"},
		pgx.CopyFromSlice(len(orders), func(i int) ([]any, error) {
			return []any{orders[i].Arm, orders[i].Store, orders[i].Spend, orders[i].Pre}, nil
		}))
	require.NoError(t, err)

	var text []byte
	query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindStringSubmatch(readDocument(t, "docs/warehouses.md"))[1]
	require.NoError(t, db.QueryRow(t.Context(), query).Scan(&text))
	require.Contains(t, string(text), "[[null,null],[null,null]]", "no cell has just one row")
	var fromSQL map[string]any
	require.NoError(t, json.Unmarshal(text, &fromSQL))

	c := newClient(t)
	for _, model := range []map[string]any{
		{"formula": fromSQL["formula"], "noise": fromSQL["noise"]},
		{"formula": "spend ~ arm * pre"}, // in closed form, and so equal to rounding
	} {
		model["sampling"], model["missing"] = map[string]any{"seed": 1}, "drop"
		ask := func(data any) any {
			model["data"] = data
			return c.post("/v1/regression", model).ok().at()
		}
		assertSameFit(t, ask(map[string]any{"rows": orders}), ask(fromSQL["data"]))
	}
}
