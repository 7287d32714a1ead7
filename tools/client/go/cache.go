// The ids that are held for one stream or tenant, oldest first, and how many should be.

package snowgun

import (
	"sync/atomic"
	"time"
)

const (
	mostRuns, mostIDs = 512, 1 << 24
	leastSnowflakeIDs = 64
)

type held struct {
	Run
	origin *origin
	expiry instant // never, for counter values and codes
}

func (h held) usableUntil() instant { return least(h.expiry, h.origin.trustedUntil()) }

func (h held) leadsTo(later held) bool {
	return later == held{Run{h.At(h.Count), later.Count, h.Step}, h.origin, h.expiry}
}

// A window is a small part of the cache, which goroutines take from without the lock.
type window struct {
	held
	until  instant
	offset wallOffset
	// Before this instant a call needs only the monotonic clock.
	recheckAt atomic.Int64
	taken     atomic.Uint64
}

func (w *window) next() (uint64, bool) {
	if w == nil {
		return 0, false
	}
	// Before taking a turn, which would use up a counter value that a check may yet confirm.
	if now := clock(); now >= instant(w.recheckAt.Load()) && !w.isGood(now) {
		return 0, false
	}
	turn := w.taken.Add(1) - 1
	return w.At(turn), turn < w.Count
}

func (w *window) isGood(now instant) bool {
	if now >= w.until || w.offset.isFarFrom(readWallOffset()) {
		return false
	}
	w.recheckAt.Store(int64(least(now+time.Millisecond, w.until)))
	return true
}

func (w *window) left() uint64 { return w.Count - least(w.taken.Load(), w.Count) }

// close returns what nobody has taken.
func (w *window) close() held {
	rest, taken := w.held, least(w.taken.Swap(w.Count), w.Count)
	rest.First, rest.Count = w.At(taken), w.Count-taken
	return rest
}

type cache struct {
	options             *Options
	runs                []held
	held, used, skipped uint64
	hasHadIDs           bool
	newestExpiry        instant
	byRate, usedThen    uint64
	sampledAt           instant
}

func (s *cache) add(run held) {
	s.held += run.Count
	s.hasHadIDs, s.newestExpiry = true, run.expiry
	if last := len(s.runs) - 1; last >= 0 && s.runs[last].leadsTo(run) {
		s.runs[last].Count += run.Count
	} else {
		s.runs = append(s.runs, run)
	}
}

func (s *cache) putBack(run held) {
	s.held += run.Count
	s.used -= run.Count
	s.usedThen = least(s.usedThen, s.used)
	if len(s.runs) > 0 && run.leadsTo(s.runs[0]) {
		s.runs[0].First, s.runs[0].Count = run.First, run.Count+s.runs[0].Count
	} else {
		s.runs = append([]held{run}, s.runs...)
	}
}

func (s *cache) clear() { s.runs, s.held = nil, 0 }

func (s *cache) dropFirst() { s.held, s.runs = s.held-s.runs[0].Count, s.runs[1:] }

func (s *cache) age(now instant) {
	for len(s.runs) > 0 && (s.runs[0].origin.obsolete || s.runs[0].expiry <= now) {
		s.dropFirst()
	}
}

// isHeldBack says whether the next run awaits a check.
func (s *cache) isHeldBack(now instant) bool {
	return len(s.runs) > 0 && s.runs[0].usableUntil() <= now
}

// take skips the short runs before a whole block: used later, they would go back.
func (s *cache) take(count uint64, whole bool, now instant) (held, bool) {
	for at := 0; whole && at < len(s.runs); at++ {
		if s.runs[at].Count >= count {
			for ; at > 0; at-- {
				s.skipped += s.runs[0].Count
				s.dropFirst()
			}
			break
		}
	}
	s.age(now)
	if len(s.runs) == 0 || s.isHeldBack(now) || whole && s.runs[0].Count < count {
		return held{}, false
	}
	run, rest := s.runs[0], &s.runs[0]
	run.Count = least(count, run.Count)
	rest.First, rest.Count = run.At(run.Count), rest.Count-run.Count
	if rest.Count == 0 {
		s.dropFirst()
	}
	s.held -= run.Count
	s.used += run.Count
	return run, true
}

// target is at most half of the counter values that have been used, since an unused one is a gap.
func (s *cache) target(snowflake bool) uint64 {
	if snowflake {
		return most(s.byRate, leastSnowflakeIDs)
	}
	return most(least(s.byRate, s.used/2-least(s.skipped, s.used/2)), 1)
}

// staleAt leaves out the last quarter of the ids' life, so that others arrive in time.
func (s *cache) staleAt() instant {
	if !s.hasHadIDs || s.newestExpiry == never {
		return never
	}
	return s.newestExpiry - s.options.MaxAge/4
}

// shortfall is 0 until a quarter of the target is missing.
func (s *cache) shortfall(snowflake bool, now instant) uint64 {
	fresh, target := s.held, s.target(snowflake)
	if now >= s.staleAt() {
		fresh = 0
	}
	if fresh*4 >= target*3 || len(s.runs) >= mostRuns {
		return 0
	}
	return target - fresh
}

// retarget raises the target at most eightfold, since a burst says little of the rate.
func (s *cache) retarget(snowflake bool, now instant) {
	cushion, elapsed := s.options.Cushion, most(now-s.sampledAt, 1)
	before, lately := most(s.byRate, 1), s.used-s.usedThen
	if snowflake {
		before = s.target(true)
	}
	if lately >= before/4 || elapsed >= cushion/4 {
		wanted := least(float64(lately)*cushion.Seconds()/elapsed.Seconds(), float64(before*8))
		s.byRate, s.sampledAt, s.usedThen = least(most(uint64(wanted), before/2), mostIDs), now, s.used
	}
}
