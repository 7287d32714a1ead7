// Package snowgun is the client of the Snowgun ID service.
//
// A Client takes ids ahead of need from the first healthy server of its list, so that a call costs
// nanoseconds and a dead server goes unnoticed. Any number of goroutines may share it.
package snowgun

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
)

// A source has the calls for ids, which a Client and a Stream both offer.
type source struct {
	engine *engine
	key    supplyKey
	supply atomic.Pointer[supply] // as last found: it may have been evicted since
	err    error                  // why there is no such stream or tenant
}

// Stream gives the ids of one stream, or of one tenant's counter.
type Stream struct {
	source
}

// Client gives the ids of its own stream, and has the sockets and goroutines that all streams share.
type Client struct {
	source
}

// Open resolves the servers' names and reads the key. Each server is "host:port". Without MinHeld,
// nothing is sent until the first call. A name that does not resolve is tried again later.
func Open(servers []string, options Options) (*Client, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	names, err := parseNames(servers)
	if err != nil {
		return nil, err
	}
	k, err := openKeys(options.KeyFile)
	if err != nil {
		return nil, err
	}
	if options.Stream == "" {
		options.Stream = "default"
	}
	if options.Tenant == "" {
		options.Tenant = "0"
	}
	c := &Client{source{engine: newEngine(options, resolve(names), k)}}
	c.engine.find(&c.source, options.Stream, TenantNumber(options.Tenant))
	c.engine.do(func() {
		own := c.engine.supply(c.key)
		own.isOwn = true
		own.keep()
		own.holdAtLeast(options.MinHeld)
		c.supply.Store(own)
	})
	return c, nil
}

// Stream returns another stream, with the same sockets and options. It is cheap to call.
func (c *Client) Stream(name string) *Stream { return c.Tenant(name, "0") }

// Tenant returns a tenant's counter. The tenant is a name, or a number in decimal.
func (c *Client) Tenant(stream, tenant string) *Stream {
	s := &Stream{source{engine: c.engine}}
	if tenant == "" {
		s.err = errors.New("snowgun: a tenant's name cannot be empty")
	} else {
		c.engine.find(&s.source, stream, TenantNumber(tenant))
	}
	return s
}

// SetServers replaces the list of servers. The ids held are kept.
func (c *Client) SetServers(servers []string) error {
	names, err := parseNames(servers)
	if err == nil {
		names = resolve(names)
		c.engine.do(func() { c.engine.setNames(names) })
	}
	return err
}

// SetKeyFile reads the key now, and follows that file from then on. If that fails, nothing changes.
// An empty path means no key.
func (c *Client) SetKeyFile(path string) error {
	k, err := openKeys(path)
	if err == nil {
		c.engine.do(func() { c.engine.link.setKeys(k) })
	}
	return err
}

// Statistics returns the totals so far, and each server's health.
func (c *Client) Statistics() Statistics { return c.engine.statistics() }

// Close ends the goroutines. Calls that are waiting fail, and the ids held are lost.
func (c *Client) Close() error {
	c.engine.close()
	return nil
}

// Next returns one id. Here and below, the context matters only if the call has to wait, and a call
// that gets no ids returns an *Error.
func (s *source) Next(ctx context.Context) (uint64, error) {
	return s.next(ctx, forIDs)
}

// NextAfter returns one Snowflake id above the given one, which another process may have made.
// The ids held that are not above it are dropped.
func (s *source) NextAfter(ctx context.Context, id uint64) (uint64, error) {
	run, err := s.wait(ctx, &call{kind: forHigher, count: 1, after: id})
	return run.First, err
}

// WarmUp takes no id. It waits until Options.MinHeld ids are held, or one if that is 0.
func (s *source) WarmUp(ctx context.Context) error {
	_, err := s.wait(ctx, &call{kind: forWarmth})
	return err
}

// Take returns 1 to count ids.
func (s *source) Take(ctx context.Context, count int) (Run, error) {
	return s.wait(ctx, &call{count: uint64(count)})
}

// TakeBlock returns exactly count values of a counter, with no gap among them.
func (s *source) TakeBlock(ctx context.Context, count int) (Run, error) {
	return s.wait(ctx, &call{kind: forBlock, count: uint64(count)})
}

// NextText returns one id in that format. The prefix "ord" gives "ord_…".
func (s *source) NextText(ctx context.Context, format Format, prefix string) (string, error) {
	lead, err := format.lead(prefix)
	if err != nil {
		return "", err
	}
	kind := forIDs
	if format.isWide() {
		kind = forWide
	}
	id, err := s.next(ctx, kind)
	if err != nil {
		return "", err
	}
	text, err := s.key.record.shape.spell(id, format, randomBytes)
	if err != nil {
		return "", err
	}
	return lead + text, nil
}

// NextUUID returns a UUIDv7, made from a Snowflake id.
func (s *source) NextUUID(ctx context.Context) (uuid [16]byte, err error) {
	id, err := s.next(ctx, forWide)
	if err != nil {
		return uuid, err
	}
	wide, err := s.key.record.shape.widen(id, UUID7, randomBytes())
	copy(uuid[:], wide)
	return uuid, err
}

// next takes no lock while a usable id is held.
func (s *source) next(ctx context.Context, kind callKind) (uint64, error) {
	now, isSteady := s.engine.wall.glance()
	if from := s.supply.Load(); from != nil && isSteady {
		for w := from.cache.head.Load(); w != nil; w = from.cache.moveOn(w) {
			if now >= w.expiry {
				continue
			}
			// Before taking a turn, which would use up a value that may yet be confirmed, or that the
			// format cannot hold.
			if !w.origin.isTrusted(now) || kind == forWide && w.expiry == never {
				break
			}
			if taken, size := w.unpack(w.state.Add(1)); taken <= size {
				if taken == size && w.next.Load() == nil {
					s.engine.do(from.wake)
				}
				return w.at(taken - 1), nil
			}
		}
	}
	run, err := s.wait(ctx, &call{kind: kind, count: 1})
	return run.First, err
}

func (s *source) wait(ctx context.Context, c *call) (Run, error) {
	if s.err != nil {
		return Run{}, s.err
	}
	if c.count < 1 && c.kind != forWarmth || c.count > math.MaxUint32 {
		return Run{}, errors.New("snowgun: the count must be 1 to 2^32 - 1")
	}
	return s.engine.call(ctx, s, c)
}
