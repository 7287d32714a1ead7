package snowgun

import (
	"sync/atomic"
	"time"
)

// An instant is the time since the program started, by the monotonic clock.
type instant = time.Duration

const (
	longAgo instant = -1 << 62
	never   instant = 1 << 62
)

var started = time.Now()

func clock() instant { return time.Since(started) }

// A shorter sleep fits in what `snowgun advance` waits beyond the default MaxAge.
const leastJump = 100 * time.Millisecond

// wallClock is a variable because libfaketime cannot reach a Go program.
var wallClock = time.Now

// A wall has the offset of the wall clock from the monotonic one. That jumps when a machine wakes,
// or a snapshot is restored. Held ids may then be of any age, and another copy may hold them too.
type wall struct {
	offset atomic.Int64 // as the engine last read it
	// Before this instant a caller needs only the monotonic clock.
	recheckAt atomic.Int64
	// The processor's counter at a reading of the clocks, and a time by which cyclesInAGlance more
	// will have passed. The second is stored first, and only rises.
	glancedAt  atomic.Uint64
	glanceEnds atomic.Int64
}

// Reading the clock costs several times more than the rest of a call. So calls that come this
// close together read only the processor's counter, which runs at over 0.53 GHz.
const (
	cyclesInAGlance = 1 << 18
	longestGlance   = 500 * time.Microsecond
)

// glance gives a time that is not before now, and whether the wall clock has kept steady.
func (w *wall) glance() (instant, bool) {
	if !hasCycles {
		now := clock()
		return now, w.isSteady(now)
	}
	cycles := readCycles()
	if cycles-w.glancedAt.Load() < cyclesInAGlance {
		return instant(w.glanceEnds.Load()), true
	}
	before, now := w.glanceEnds.Load(), clock()
	isSteady := w.isSteady(now)
	if isSteady && w.glanceEnds.CompareAndSwap(before, int64(now+longestGlance)) {
		w.glancedAt.Store(cycles)
	}
	return now, isSteady
}

// readWallOffset tries again if the process was paused between its readings, which is no jump.
func readWallOffset() (offset int64) {
	const mostTries = 4
	for tries := 0; tries < mostTries; tries++ {
		before := clock()
		offset = wallClock().UnixNano() - int64(before)
		if clock()-before < leastJump/4 {
			break
		}
	}
	return offset
}

func (w *wall) isFarFrom(offset int64) bool {
	return time.Duration(offset-w.offset.Load()).Abs() > leastJump
}

func (w *wall) isSteady(now instant) bool {
	return now < instant(w.recheckAt.Load()) || w.recheck(now)
}

func (w *wall) recheck(now instant) bool {
	if w.isFarFrom(readWallOffset()) {
		return false
	}
	w.recheckAt.Store(int64(now + time.Millisecond))
	return true
}

type number interface {
	~int | ~int64 | ~uint64 | ~float64
}

func least[T number](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func most[T number](a, b T) T {
	if a > b {
		return a
	}
	return b
}
