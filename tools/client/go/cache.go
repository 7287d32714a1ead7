// The ids that are held for one stream or tenant, oldest first, as the engine last counted them.

package snowgun

import (
	"sync/atomic"
	"time"
)

type cache struct {
	head atomic.Pointer[window] // where callers begin; nil unless the supply is in use

	totals              *Statistics
	windows             []*window
	held, used, skipped uint64
	hasHadIDs           bool
}

func (c *cache) add(run Run, isCode bool, from *origin, expiry instant) {
	c.held += run.Count
	c.hasHadIDs = true
	var last *window
	if len(c.windows) > 0 {
		last = c.windows[len(c.windows)-1]
		if last.origin == from && last.expiry == expiry && last.extend(run) {
			return
		}
	}
	added := newWindow(run, isCode, from, expiry)
	c.windows = append(c.windows, added)
	if last != nil {
		last.next.Store(added)
	}
}

// publish opens the windows to callers, or sends every call to the engine.
func (c *cache) publish(open bool) {
	if open && len(c.windows) > 0 {
		c.head.Store(c.windows[0])
	} else {
		c.head.Store(nil)
	}
}

// moveOn is for a caller who has found nothing in a window. It needs no lock.
func (c *cache) moveOn(from *window) *window {
	next := from.next.Load()
	if next != nil {
		c.head.CompareAndSwap(from, next)
	}
	return next
}

// countFirst notes what has left the first window, and lets it go if it is empty.
func (c *cache) countFirst(dropped uint64) (isEmpty bool) {
	w := c.windows[0]
	gone := w.taken() - w.counted
	w.counted += gone
	c.held -= gone
	c.used += gone - dropped
	c.totals.IDs += gone - dropped
	if w.counted < w.size() {
		return false
	}
	c.windows[0], c.windows = nil, c.windows[1:]
	return true
}

func (c *cache) dropWindows(count int) {
	for ; count > 0; count-- {
		c.countFirst(c.windows[0].dropBefore(c.windows[0].size()))
	}
}

func (c *cache) clear() { c.dropWindows(len(c.windows)) }

// settle finds what callers have taken, and drops the ids that can never be used.
func (c *cache) settle(now instant) {
	for len(c.windows) > 0 {
		if w := c.windows[0]; w.origin.obsolete || w.expiry <= now {
			c.dropWindows(1)
		} else if !c.countFirst(0) {
			return
		}
	}
}

// isHeldBack says whether the next id awaits a check.
func (c *cache) isHeldBack(now instant) bool {
	return len(c.windows) > 0 && !c.windows[0].origin.isTrusted(now)
}

// take drops the ids before the first that suit the call: used later, they would go back.
func (c *cache) take(wish *call, now instant) (run Run) {
	atLeast := uint64(1)
	if wish.kind == forBlock {
		atLeast = wish.count
	}
	c.settle(now)
	for at := 0; at < len(c.windows) && run.Count == 0; at++ {
		w, from := c.windows[at], uint64(0)
		if wish.kind == forHigher && wish.after >= w.First {
			from = least((wish.after-w.First)/w.Step, w.size()) + 1
		}
		if w.origin.obsolete || w.expiry <= now || most(from, w.taken())+atLeast > w.size() {
			continue
		}
		if !w.origin.isTrusted(now) {
			break
		}
		lost := c.held + c.used
		c.dropWindows(at)
		dropped := w.dropBefore(from)
		run = w.take(atLeast, wish.count)
		c.countFirst(dropped)
		c.skipped += lost - c.held - c.used
		at = -1 // callers may have been quicker
	}
	return run
}

// fresh counts the ids that have over margin to live, and says when that will next change.
func (c *cache) fresh(margin time.Duration, now instant) (count uint64, until instant) {
	count, until = c.held, never
	for _, w := range c.windows {
		if w.expiry == never {
			break
		}
		if staleAt := w.expiry - margin; staleAt > now {
			until = least(until, staleAt)
		} else {
			count -= w.size() - w.counted
		}
	}
	return count, until
}
