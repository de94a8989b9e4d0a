package store

import "sync"

// cache holds decoded models, and with them their posteriors. An entry is only a guess until the database confirms its tag.
type cache struct {
	mu         sync.Mutex
	models     map[string]*Model
	size, most int64
}

func newCache(most int64) *cache { return &cache{models: map[string]*Model{}, most: most} }

// size allows for the definition and data as text, decoded, compiled and fitted.
func (m *Model) size() int64 {
	const copies, overhead = 6, 16 << 10
	return overhead + copies*int64(len(m.definition)+m.dataBytes)
}

// get returns an empty model if it has none.
func (c *cache) get(name string) *Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.models[name]; m != nil {
		return m
	}
	return &Model{}
}

// put makes room by dropping others at random.
func (c *cache) put(m *Model) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(m.Name)
	for name := range c.models {
		if c.size+m.size() <= c.most {
			break
		}
		c.drop(name)
	}
	c.models[m.Name], c.size = m, c.size+m.size()
}

func (c *cache) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(name)
}

func (c *cache) drop(name string) {
	if m := c.models[name]; m != nil {
		c.size -= m.size()
		delete(c.models, name)
	}
}
