package snowgun

import "time"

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

// A wallOffset is how far the wall clock is from the monotonic one. That jumps when a machine wakes,
// or a snapshot is restored. Held ids may then be of any age, and another copy may hold them too.
type wallOffset time.Duration

// readWallOffset tries again if the process was paused between its readings, which is no jump.
func readWallOffset() (offset wallOffset) {
	const mostTries = 4
	for tries := 0; tries < mostTries; tries++ {
		before := clock()
		offset = wallOffset(wallClock().UnixNano() - int64(before))
		if clock()-before < leastJump/4 {
			break
		}
	}
	return offset
}

func (o wallOffset) isFarFrom(other wallOffset) bool {
	return time.Duration(o-other).Abs() > leastJump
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
