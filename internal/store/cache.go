package store

import "sync"

// cache holds decoded models, and with them their posteriors. An entry is only a guess until the database confirms its tag.
type cache struct {
	mu         sync.Mutex
	models     map[string]cached
	size, most int64
}

type cached struct {
	*Model
	size int64
}

func newCache(most int64) *cache { return &cache{models: map[string]cached{}, most: most} }

// get returns an empty model if it has none.
func (c *cache) get(name string) *Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m, ok := c.models[name]; ok {
		return m.Model
	}
	return &Model{}
}

func (c *cache) put(m *Model) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(m, 0)
}

// NoteFit counts the fit that a model now keeps, which may be far larger than its data.
func (s *Store) NoteFit(m *Model, bytes float64) {
	c := s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.models[m.Name].Model == m {
		c.keep(m, int64(bytes))
	}
}

// keep makes room by dropping others at random.
func (c *cache) keep(m *Model, fitBytes int64) {
	const overhead = 16 << 10
	size := overhead + copies*m.storedBytes + fitBytes
	c.drop(m.Name)
	for name := range c.models {
		if c.size+size <= c.most {
			break
		}
		c.drop(name)
	}
	c.models[m.Name], c.size = cached{m, size}, c.size+size
}

func (c *cache) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(name)
}

func (c *cache) drop(name string) {
	c.size -= c.models[name].size
	delete(c.models, name)
}
