// Package memo keeps some recent results of a pure function, for all requests to share.
package memo

import (
	"hash/maphash"
	"sync/atomic"
)

// Table has a fixed number of places, and a key has one of them, which it takes from any other.
// The zero value is empty. It is safe for concurrent use, and nothing waits.
type Table[K comparable, V any] struct {
	places [1024]atomic.Pointer[entry[K, V]]
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

var seed = maphash.MakeSeed()

func (t *Table[K, V]) place(key K) *atomic.Pointer[entry[K, V]] {
	return &t.places[maphash.Comparable(seed, key)%uint64(len(t.places))]
}

// Get returns the key's value, if that is still kept.
func (t *Table[K, V]) Get(key K) (value V, found bool) {
	if e := t.place(key).Load(); e != nil && e.key == key {
		return e.value, true
	}
	return value, false
}

// Put keeps a value, which must not change afterwards.
func (t *Table[K, V]) Put(key K, value V) { t.place(key).Store(&entry[K, V]{key, value}) }
