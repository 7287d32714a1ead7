// The lock over a client's state, and the goroutines that read replies, keep time, and follow
// the servers' names and the key's file.

package snowgun

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	mostStreams, mostSupplies, mostEvents = 4096, 1024, 1024
	betweenLookups                        = 10 * time.Second
)

type engine struct {
	options Options
	stop    chan struct{}
	wall    wall

	mutex      sync.Mutex
	closed     bool
	link       link
	records    map[uint32]*record // by the name on the wire, as servers know them
	supplies   map[supplyKey]*supply
	byUse      list.List // of those that may be evicted, the latest first
	timer      *time.Timer
	wakesAt    instant
	lookedUpAt instant
}

func newEngine(options Options, names []name, k *keys) *engine {
	e := &engine{options: options, stop: make(chan struct{}), records: map[uint32]*record{},
		supplies: map[supplyKey]*supply{}, wakesAt: never, lookedUpAt: clock()}
	random := randomBytes()
	e.link = link{options: &e.options, keys: k, events: make(chan Event, mostEvents),
		listen: e.listen, nextTag: le.Uint64(random[:])}
	e.wall.offset.Store(readWallOffset())
	e.link.setNames(names)
	e.timer = time.AfterFunc(never, func() { e.do(func() { e.wakesAt = never }) })
	// Apart, since either may block.
	go e.everySecond(e.lookUp)
	go e.everySecond(e.lookAtKey)
	go func() {
		for event := range e.link.events {
			if options.OnEvent != nil {
				options.OnEvent(event)
			}
		}
	}()
	return e
}

// do makes a change under the lock, and then does whatever is due.
func (e *engine) do(change func()) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if !e.closed {
		e.doLocked(change)
	}
}

func (e *engine) doLocked(change func()) {
	e.checkForJump()
	change()
	if due := e.link.agenda.runDue(); due < e.wakesAt {
		e.wakesAt = due
		e.timer.Reset(due - clock())
	}
}

// checkForJump drops the ids held, and those on their way, if the wall clock has jumped.
func (e *engine) checkForJump() {
	offset := readWallOffset()
	if e.wall.isFarFrom(offset) {
		for _, each := range e.link.servers {
			e.link.closeSocket(each)
		}
		for _, each := range e.records {
			for cluster := range each.origins {
				each.dropOrigin(cluster)
			}
		}
	}
	e.wall.offset.Store(offset) // last, since it lets callers go on
}

func (e *engine) listen(from *server, own *socket) {
	buffer := make([]byte, 2048)
	for isOpen := true; isOpen; {
		size, err := own.Read(buffer)
		isOpen = err == nil
		e.do(func() {
			switch {
			case from.socket != own:
			case err != nil:
				e.link.onError(from, err, clock())
			default:
				own.onDatagram(buffer[:size], clock())
			}
		})
	}
}

func (e *engine) everySecond(work func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-e.stop:
			return
		case <-ticker.C:
			work()
		}
	}
}

// lookUp resolves names every second while a server is in trouble, since its name may have moved.
func (e *engine) lookUp() {
	var names []name
	e.do(func() {
		for _, each := range e.link.servers {
			if clock() >= e.lookedUpAt+betweenLookups || each.trouble != "" || !each.address.IsValid() {
				names, e.lookedUpAt = e.link.names, clock()
			}
		}
	})
	if names != nil {
		resolved := resolve(names)
		e.do(func() {
			if &names[0] == &e.link.names[0] { // they have not been replaced meanwhile
				e.setNames(resolved)
			}
		})
	}
}

func (e *engine) lookAtKey() {
	var watched *keys
	if e.do(func() { watched = e.link.keys }); watched == nil || watched.path == "" {
		return
	}
	found, failure := watched.look()
	e.do(func() {
		if watched == e.link.keys && watched.update(found, failure) {
			e.link.setKeys(watched)
		}
	})
}

func (e *engine) setNames(names []name) {
	if e.link.setNames(names) {
		for _, each := range e.records {
			each.forgetDeparted()
		}
	}
}

// find points a source at its stream or tenant. Only a call makes a supply for it.
func (e *engine) find(s *source, stream string, tenant uint64) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	crc := crc32c([]byte(stream))
	if e.records[crc] == nil {
		if len(e.records) == mostStreams {
			s.err = fmt.Errorf("snowgun: a client serves at most %d streams", mostStreams)
			return
		}
		e.records[crc] = newRecord(stream, crc, &e.link)
	}
	s.key = supplyKey{e.records[crc], tenant}
	s.supply.Store(e.supplies[s.key])
}

func (e *engine) supply(key supplyKey) *supply {
	if e.supplies[key] == nil {
		// One that turns out to have been used goes to the front, and the next is tried.
		for tries := e.byUse.Len(); tries > 0 && len(e.supplies) >= mostSupplies; tries-- {
			if oldest := e.byUse.Back().Value.(*supply); !oldest.noteUse(clock()) {
				oldest.evict()
				delete(e.supplies, oldest.supplyKey)
			}
		}
		e.supplies[key] = newSupply(key, &e.link, &e.byUse)
	}
	return e.supplies[key]
}

// begin serves the call now if it can. Otherwise the call waits in line, and gets its channel.
func (e *engine) begin(from *source, c *call) (in *line) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		c.err = from.key.error(ErrClosed, "the client is closed")
		return nil
	}
	e.doLocked(func() {
		s := e.supply(from.key)
		from.supply.Store(s)
		if c.kind == forWarmth {
			s.holdAtLeast(e.options.MinHeld)
		}
		c.beganAt, in = clock(), s.lineOf(c)
		in.join(c)
		s.wake()
	})
	if !c.finished {
		if c.done = make(chan struct{}); c.kind != forWarmth {
			e.link.totals.Waits++
		}
	}
	return in
}

func (e *engine) call(ctx context.Context, from *source, c *call) (Run, error) {
	in := e.begin(from, c)
	if c.done == nil {
		return c.run, c.err
	}
	if _, has := ctx.Deadline(); !has {
		limited, cancel := context.WithTimeout(ctx, e.options.Deadline)
		defer cancel()
		ctx = limited
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		e.do(func() {
			if !c.finished {
				in.fail(c, ErrUnavailable, "").context = ctx.Err()
			}
		})
	}
	return c.run, c.err
}

func (e *engine) statistics() Statistics {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	now := clock()
	for _, each := range e.supplies {
		each.cache.settle(now)
	}
	all := e.link.totals
	for _, each := range e.link.servers {
		trouble := each.trouble
		for _, r := range e.records {
			if why := r.setAside[each]; why != "" {
				trouble = fmt.Sprintf("set aside for stream %q: %s", r.name, why)
			}
		}
		all.Servers = append(all.Servers, ServerStatistics{
			each.name, trouble == "", trouble, each.roundTrip, each.requests, each.replies})
	}
	return all
}

func (e *engine) close() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		return
	}
	e.closed = true
	for _, each := range e.supplies {
		each.plain.failAll(ErrClosed, "the client is closed")
		each.high.failAll(ErrClosed, "the client is closed")
		each.evict()
	}
	e.link.setNames(nil)
	e.timer.Stop()
	close(e.stop)
	close(e.link.events)
}
