// The lock over a client's state, and the goroutines that read replies, keep time and resolve names.

package snowgun

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	mostStreams, mostTenants, mostEvents = 4096, 1024, 1024
	secondsBetweenLookups                = 10
)

type supplyKey struct {
	record *record
	tenant uint64
}

type engine struct {
	options Options
	stop    chan struct{}

	mutex    sync.Mutex
	closed   bool
	link     link
	records  map[uint32]*record // by the name on the wire, as servers know them
	supplies map[supplyKey]*list.Element
	byUse    list.List // of every supply, the latest first
	active   map[*supply]bool
	timer    *time.Timer
	wakesAt  instant
}

func newEngine(options Options, names []name, k *key) *engine {
	e := &engine{options: options, stop: make(chan struct{}), records: map[uint32]*record{},
		supplies: map[supplyKey]*list.Element{}, active: map[*supply]bool{}, wakesAt: never}
	random := randomBytes()
	e.link = link{key: k, events: make(chan Event, mostEvents), listen: e.listen,
		flights: map[uint64]*flight{}, nextTag: le.Uint64(random[:]), wallOffset: readWallOffset()}
	e.link.setNames(names)
	e.timer = time.AfterFunc(never, func() { e.do(func() { e.wakesAt = never }) })
	go e.lookUp()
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
	if e.closed {
		return
	}
	e.checkForJump()
	change()
	now, needed := clock(), !e.options.NoPrefetch
	for each := range e.active {
		needed = needed || len(each.calls) > 0
	}
	for _, each := range e.records {
		// Snowflake ids are usually too old before they need a check.
		if needed && each.shape != nil &&
			(!each.shape.isSnowflake() || e.options.MaxAge > longestUnchecked) {
			e.wakeBy(each.check(now), now)
		}
	}
	for each := range e.active {
		due := each.pump(now)
		e.wakeBy(due, now)
		// A stream's own supply stays, so that it refills after an advance.
		stays := each.tenant == 0 && each.cache.hasHadIDs && !e.options.NoPrefetch
		if due == never && len(each.calls) == 0 && !stays {
			delete(e.active, each)
		}
	}
}

// checkForJump drops the ids held, and those on their way, if the wall clock has jumped.
func (e *engine) checkForJump() {
	before := e.link.wallOffset
	if e.link.wallOffset = readWallOffset(); before.isFarFrom(e.link.wallOffset) {
		e.link.flights = map[uint64]*flight{}
		for _, each := range e.records {
			each.dropIDs()
		}
	}
}

func (e *engine) wakeBy(due, now instant) {
	if due < e.wakesAt {
		e.wakesAt = due
		e.timer.Reset(due - now)
	}
}

func (e *engine) listen(from *server, socket *net.UDPConn) {
	buffer := make([]byte, 2048)
	for {
		size, err := socket.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		e.do(func() {
			if err != nil {
				e.link.onError(from, err)
			} else {
				e.link.onDatagram(from, buffer[:size], clock())
			}
		})
	}
}

// lookUp resolves names every second while a server is in trouble, since its name may have moved.
func (e *engine) lookUp() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := 1; ; second++ {
		select {
		case <-e.stop:
			return
		case <-ticker.C:
		}
		var names []name
		e.do(func() {
			for _, each := range e.link.servers {
				if second >= secondsBetweenLookups || each.trouble != "" || !each.address.IsValid() {
					names, second = e.link.names, 0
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
}

func (e *engine) setNames(names []name) {
	e.link.setNames(names)
	for _, each := range e.records {
		each.forgetDeparted()
	}
}

func (e *engine) supply(stream string, tenant uint64) (*supply, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	crc := crc32c([]byte(stream))
	if e.records[crc] == nil {
		if len(e.records) == mostStreams {
			return nil, fmt.Errorf("snowgun: a client serves at most %d streams", mostStreams)
		}
		e.records[crc] = newRecord(stream, crc, &e.link, e.options.MaxAge)
	}
	wanted := supplyKey{e.records[crc], tenant}
	if e.supplies[wanted] == nil {
		e.forgetOldestTenant()
		e.supplies[wanted] = e.byUse.PushFront(&supply{
			record: wanted.record, tenant: tenant, link: &e.link, options: &e.options,
			cache: cache{options: &e.options}, lastAnswers: map[*server]*lastAnswer{}})
	}
	e.byUse.MoveToFront(e.supplies[wanted])
	return e.supplies[wanted].Value.(*supply), nil
}

func (e *engine) forgetOldestTenant() {
	for at := e.byUse.Back(); at != nil && len(e.supplies) >= mostTenants; at = at.Prev() {
		if oldest := at.Value.(*supply); oldest.tenant != 0 {
			oldest.closeWindow()
			delete(e.supplies, supplyKey{oldest.record, oldest.tenant})
			e.byUse.Remove(at)
			return
		}
	}
}

// begin serves the call now if it can. Otherwise the call waits in line, and gets its channel.
func (e *engine) begin(s *supply, c *call) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		c.err = s.error(ErrClosed, "the client is closed")
		return
	}
	e.checkForJump()
	now := clock()
	c.beganAt, s.calls, e.active[s] = now, append(s.calls, c), true
	e.wakeBy(s.pump(now), now)
	if !c.finished {
		e.link.totals.Waits++
		c.done = make(chan struct{})
		e.wakeBy(now, now) // its ids may need a check
	}
}

func (e *engine) call(ctx context.Context, s *supply, c *call) (Run, error) {
	e.begin(s, c)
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
			for at, each := range s.calls {
				if each == c {
					failure := s.error(ErrUnavailable, "")
					failure.context, c.err = ctx.Err(), failure
					s.calls = append(s.calls[:at:at], s.calls[at+1:]...)
					e.link.totals.Failures++
				}
			}
		})
	}
	return c.run, c.err
}

func (e *engine) statistics() Statistics {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	all := e.link.totals
	for _, each := range e.supplies {
		if w := each.Value.(*supply).window.Load(); w != nil {
			all.IDs -= w.left()
		}
	}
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
		e.active[each.Value.(*supply)] = true
	}
	for each := range e.active {
		each.closeWindow()
		each.failAll(ErrClosed, "the client is closed")
	}
	e.link.setNames(nil)
	e.timer.Stop()
	close(e.stop)
	close(e.link.events)
}
