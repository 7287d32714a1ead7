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
