package snowgun

import (
	"errors"
	"time"
)

// Options are a client's settings. The zero value of each is its default.
type Options struct {
	// Stream is the client's own stream: "default" if it is empty.
	Stream string
	// Tenant names a tenant's counter within it. See TenantNumber.
	Tenant string
	// KeyFile holds the key, for servers that want one.
	KeyFile string
	// Deadline is how long a call may wait, if its context has no deadline: 5 s.
	Deadline time.Duration
	// MaxAge is how long a held id is good after a server last confirmed it: 1 s, which
	// `snowgun advance` outwaits. A Snowflake id is thrown away this long after it was asked for.
	MaxAge time.Duration
	// Cushion is how long the ids held should last, at most half of MaxAge: a quarter, up to 250 ms.
	Cushion time.Duration
	// MinHeld is how many ids to hold however few are used, up to 1,000,000. It applies to the
	// client's own stream from the start, and to any other once WarmUp has been called on it.
	MinHeld int
	// NoPrefetch makes every call ask a server.
	NoPrefetch bool
	// Ordered makes every Snowflake id exceed the one before, whichever server it came from.
	Ordered bool
	// OnEvent is called for one event at a time, from a goroutine of the client's.
	OnEvent func(Event)
}

func (o Options) withDefaults() (Options, error) {
	const day = 24 * time.Hour
	if o.Deadline == 0 {
		o.Deadline = 5 * time.Second
	}
	if o.MaxAge == 0 {
		o.MaxAge = time.Second
	}
	if o.Cushion == 0 {
		o.Cushion = least(o.MaxAge/4, 250*time.Millisecond)
	}
	switch {
	case o.Deadline < 0 || o.Deadline > day:
		return o, errors.New("snowgun: the deadline must be above 0, and at most a day")
	case o.MaxAge < time.Millisecond || o.MaxAge > day:
		return o, errors.New("snowgun: MaxAge must be a millisecond to a day")
	case o.Cushion < 0 || o.Cushion > o.MaxAge/2:
		return o, errors.New("snowgun: the cushion must be above 0, and at most half of MaxAge")
	case o.MinHeld < 0 || o.MinHeld > 1_000_000:
		return o, errors.New("snowgun: MinHeld must be 0 to 1,000,000")
	case o.MinHeld > 0 && o.NoPrefetch:
		return o, errors.New("snowgun: MinHeld needs prefetch")
	}
	return o, nil
}

// Cause says why a call got no ids. Test for one with errors.Is.
type Cause string

// Only ErrUnavailable is worth trying again at once.
const (
	ErrUnavailable   Cause = "unavailable"
	ErrUnknownStream Cause = "unknown_stream"
	ErrTooMany       Cause = "too_many"
	ErrExhausted     Cause = "exhausted"
	ErrBadRequest    Cause = "bad_request"
	ErrForbidden     Cause = "forbidden"
	ErrClosed        Cause = "closed"
)

func (c Cause) Error() string { return string(c) }

// Error is the failure of a call for ids. It names the stream, and how each server last answered.
type Error struct {
	Cause   Cause
	message string
	context error
}

func (e *Error) Error() string { return "snowgun: " + e.message }

// Is matches the Cause.
func (e *Error) Is(target error) bool { return target == e.Cause }

// Unwrap gives the context's error, if that is what ended the call.
func (e *Error) Unwrap() error { return e.context }

// Run is the ids First + i*Step, for i below Count.
type Run struct {
	First, Count, Step uint64
}

// At returns the run's ith id.
func (r Run) At(i uint64) uint64 { return r.First + i*r.Step }

// EventKind says what happened to a server.
type EventKind string

// A server is set aside when its ids could repeat those that have been used.
const (
	ServerDown EventKind = "server_down"
	ServerUp   EventKind = "server_up"
	Failover   EventKind = "failover"
	SetAside   EventKind = "set_aside"
	TakenBack  EventKind = "taken_back"
)

// Event is something that happened to a server. Text is a sentence for a log.
type Event struct {
	Kind         EventKind
	Server, Text string
}

// ServerStatistics shows a server as the client last saw it. Trouble says why it is not healthy.
type ServerStatistics struct {
	Server            string
	Healthy           bool
	Trouble           string
	RoundTrip         time.Duration
	Requests, Replies uint64
}

// Statistics are totals over all of a client's streams. Waits counts calls that waited for a server.
type Statistics struct {
	IDs, Waits, Failures, Failovers uint64
	Servers                         []ServerStatistics
}
