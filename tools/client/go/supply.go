// One stream or tenant: its calls, its cache, and whether it is in use.

package snowgun

import (
	"container/list"
	"time"
)

const inUseFor = time.Minute

type callKind int

const (
	forIDs    callKind = iota // 1 to count of them
	forWide                   // one, for a 128-bit format
	forBlock                  // exactly count, with no gap
	forHigher                 // one, above `after`
	forWarmth                 // none: it waits for the cache to fill
)

// A call is a caller's wish. Once it has its result, done is closed, if the caller has made it.
type call struct {
	kind         callKind
	count, after uint64
	beganAt      instant
	finished     bool
	run          Run
	err          error
	done         chan struct{}
}

type supplyKey struct {
	record *record
	tenant uint64
}

type supply struct {
	cache cache
	supplyKey
	link    *link
	options *Options
	task    task
	demand  demand
	// Calls for a higher id have a line of their own, so that what they are told delays no other.
	plain, high line

	minHeld      uint64
	isOwn, inUse bool
	usedAt       instant
	byUse        *list.List
	place        *list.Element // in byUse; nil if it is kept for good
	isEvicted    bool
}

func newSupply(key supplyKey, l *link, byUse *list.List) *supply {
	s := &supply{supplyKey: key, link: l, options: l.options, usedAt: longAgo, byUse: byUse,
		demand: demand{cushion: l.options.Cushion, sampledAt: clock(), starvedSince: never}}
	s.cache.totals = &l.totals
	s.task.run, s.plain.supply, s.high.supply = s.pump, s, s
	s.place = byUse.PushFront(s)
	return s
}

func (s *supply) wake() { s.link.agenda.wake(&s.task) }

func (s *supply) hasCalls() bool { return len(s.plain.calls)+len(s.high.calls) > 0 }

func (s *supply) lineOf(c *call) *line {
	if c.kind == forHigher {
		return &s.high
	}
	return &s.plain
}

// keep exempts it from eviction.
func (s *supply) keep() {
	if s.place != nil {
		s.byUse.Remove(s.place)
		s.place = nil
	}
}

// holdAtLeast applies MinHeld.
func (s *supply) holdAtLeast(count int) {
	if s.minHeld = uint64(count); count > 0 {
		s.keep()
		s.wake()
	}
}

func (s *supply) evict() {
	s.keep()
	s.isEvicted = true
	s.setInUse(false)
	s.cache.clear()
}

// noteUse says whether it has been used since the last look.
func (s *supply) noteUse(now instant) bool {
	s.cache.settle(now)
	if !s.hasCalls() && s.cache.used == s.demand.usedAtLook {
		return false
	}
	if s.usedAt = now; s.place != nil {
		s.byUse.MoveToFront(s.place)
	}
	return true
}

// setInUse closes an idle supply's windows, so that its next call is seen with no looking.
func (s *supply) setInUse(inUse bool) {
	s.cache.publish(inUse && !s.options.NoPrefetch)
	if inUse != s.inUse {
		s.inUse = inUse
		s.record.setUser(s, inUse)
	}
	if s.hasCalls() {
		s.record.waiting[s] = true
	} else {
		delete(s.record.waiting, s)
	}
}

// pump serves calls, and asks for what is lacking. It returns when it is next due.
func (s *supply) pump(now instant) instant {
	if s.isEvicted {
		return never
	}
	s.noteUse(now)
	s.plain.serve(now)
	s.high.serve(now)
	if s.options.NoPrefetch && !s.hasCalls() {
		s.cache.clear()
	}
	isRecent := now < s.usedAt+inUseFor || s.isOwn && s.usedAt != longAgo
	s.setInUse(s.hasCalls() || s.minHeld > 0 || isRecent && !s.options.NoPrefetch)
	s.demand.noteStarved(len(s.plain.calls) > 0 && s.cache.held == 0, now)

	due := least(s.plain.ask(now), s.high.ask(now))
	var base uint64
	if s.record.shape != nil {
		base = s.demand.base(s.record.shape, &s.cache)
	}
	if lookAt := s.demand.look(base, s.cache.used, now); s.inUse && !s.options.NoPrefetch {
		_, staleAt := s.fresh(now)
		due = least(due, least(lookAt, staleAt))
	}
	return due
}

// fresh leaves out the Snowflake ids that others must be asked for now, to replace them in time.
func (s *supply) fresh(now instant) (count uint64, until instant) {
	return s.cache.fresh(s.options.MaxAge/4+s.link.roundTrip(), now)
}

// misuse says why that kind of call does not suit the stream, or is empty.
func (s *supply) misuse(of *shape, kind callKind) string {
	switch {
	case kind == forWarmth && s.options.NoPrefetch:
		return "there is no cache to warm up without prefetch"
	case of == nil:
	case s.tenant != 0 && of.kind != counter:
		return "only a counter has tenants"
	case (s.options.Ordered || kind == forHigher) && of.kind >= workerFirst:
		return "only Snowflake ids that start with their time can be ordered"
	case kind == forBlock && of.kind != counter:
		return "only a counter gives whole blocks"
	case kind == forWide && !of.isSnowflake():
		return "a 128-bit id is made from a Snowflake id, and this stream has none"
	}
	return ""
}
