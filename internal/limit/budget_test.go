package limit

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const megabyte = 1 << 20

// onBudget runs a test on a false clock, with 70 MB and four turns for heavy requests.
func onBudget(t *testing.T, test func(t *testing.T, open func() *Account)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(Capacity{MemoryBudget: 80 * megabyte, HeavyRequests: 4, QueueTimeout: time.Second})
		var all []*Account
		test(t, func() *Account {
			all = append(all, b.Open(t.Context()))
			return all[len(all)-1]
		})
		for _, a := range all {
			a.Close()
		}
		assert.Zero(t, b.Reserved())
		assert.Zero(t, b.Computing())
	})
}

// ask returns once a reservation is settled or waiting.
func ask(a *Account, megabytes float64) chan error {
	settled := make(chan error, 1)
	go func() { settled <- a.Reserve(megabytes*megabyte, "", "") }()
	synctest.Wait()
	return settled
}

func TestLargeRequestIsNotOvertaken(t *testing.T) {
	for _, begun := range []float64{0, 5} {
		onBudget(t, func(t *testing.T, open func() *Account) {
			running, large := open(), open()
			require.NoError(t, <-ask(running, 20))
			require.NoError(t, <-ask(large, begun))
			first, second := ask(large, 65), ask(open(), 10)
			assert.Empty(t, second, "it fits, but came later")
			require.NoError(t, <-ask(open(), 1), "a light request")
			require.NoError(t, <-ask(running, 30), "a request under way")
			part := running.Part()
			require.NoError(t, <-ask(part, 10))
			part.Close()
			running.Close()
			require.NoError(t, <-first)
			assert.Empty(t, second)
			large.Close()
			require.NoError(t, <-second)
		})
	}
}

func TestQueueMovesOnWhenItsHeadGivesUp(t *testing.T) {
	onBudget(t, func(t *testing.T, open func() *Account) {
		require.NoError(t, <-ask(open(), 20))
		hurried := open()
		hurried.WaitAtMost(time.Millisecond)
		first, second := ask(hurried, 65), ask(open(), 10)
		require.ErrorContains(t, <-first, "busy")
		synctest.Wait()
		require.Len(t, second, 1)
		require.NoError(t, <-second)
	})
}
