// A server's address and its health.

package snowgun

import (
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"
)

const (
	// It is silent for this long before it is called down; or for longer, if it may just be far away.
	downAfter, firstDownAfter = 200 * time.Millisecond, 500 * time.Millisecond
	// So that a server which fails one stream and serves another is not reported at every reply.
	upAfter = time.Second
	// ICMP is rate-limited, so the system does not repeat itself for every request.
	errorsLast  = 3 * time.Second
	oldKeyLasts = 10 * time.Second
)

// A backoff is a random pause that doubles with each failure in a row, up to a second.
type backoff struct {
	failures int
	until    instant
}

func jitter(shortest time.Duration) time.Duration {
	return shortest + shortest/256*time.Duration(randomBytes()[0])
}

func (b *backoff) fail(now instant) {
	b.failures++
	b.arm(now)
}

func (b *backoff) arm(now instant) {
	b.failures = most(b.failures, 1)
	b.until = now + jitter(time.Second/2048<<least(b.failures-1, 10))
}

// A server is one address; or a name that has none, which fails like a server that is down.
type server struct {
	name              string
	address           netip.AddrPort
	link              *link
	socket            *socket
	backoff           backoff // for silence, and shared by all the client's work
	err               string  // what the system last said of it
	trouble           string  // empty while it is healthy
	requests, replies uint64

	roundTrip, deviation time.Duration
	// The oldest request since its last reply, and the oldest of those not yet counted as a silence.
	silentSince, askedAt instant
	lastSentAt           instant

	errAt, failedAt, triedAt   instant
	drainingUntil, oldKeyUntil instant
}

// patience is how long to wait for its answer before also asking elsewhere.
func (s *server) patience() time.Duration {
	margin := least(4*s.deviation, least(500*time.Millisecond, s.link.options.Deadline/4))
	return s.roundTrip + most(margin, most(5*time.Millisecond, s.roundTrip/4))
}

func (s *server) isSilent() bool { return s.backoff.failures > 0 }

func (s *server) hasError(now instant) bool { return s.err != "" && now < s.errAt+errorsLast }

func (s *server) silence(now instant) string {
	switch k := s.link.keys.current; {
	case s.hasError(now):
		return s.err
	case s.replies == 0 && k == nil:
		return "no answer (it is down, wants a key, or refuses this address)"
	case s.replies == 0:
		return fmt.Sprintf("no answer to key %d (it is down, or refuses that key or this address)",
			k.number)
	case k == nil:
		return "no answer any more (it is down, cut off, or now wants a key)"
	default:
		return fmt.Sprintf(
			"no answer any more to key %d (it is down, cut off, or has retired that key)", k.number)
	}
}

// onRequest gives the key to sign with. Silence is judged here, so that checks count like takes.
func (s *server) onRequest(now instant) *key {
	if now-s.askedAt >= s.patience() {
		s.askedAt, s.backoff.failures = never, most(s.backoff.failures, 1)
		if now < s.oldKeyUntil {
			s.oldKeyUntil = longAgo
		} else {
			s.oldKeyUntil = now + oldKeyLasts
		}
	}
	if s.isSilent() {
		s.backoff.fail(now)
	}
	s.requests++
	s.silentSince, s.askedAt, s.lastSentAt = least(s.silentSince, now), least(s.askedAt, now), now
	if s.link.keys.old != nil && now < s.oldKeyUntil {
		return s.link.keys.old
	}
	return s.link.keys.current
}

func (s *server) onReply(f *flight, now instant) {
	// TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
	if s.replies == 0 {
		s.roundTrip = now - f.sentAt
	}
	sample := least(now-f.sentAt, 4*s.patience())
	s.deviation += ((sample - s.roundTrip).Abs() - s.deviation) / 4
	s.roundTrip += (sample - s.roundTrip) / 8
	s.replies++
	s.silentSince, s.askedAt, s.backoff, s.err = never, never, backoff{}, ""
	if f.key == s.link.keys.current {
		s.oldKeyUntil = longAgo
	}
}

func (s *server) onError(err error, now instant) {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	s.err, s.errAt = err.Error(), now
	if errno == syscall.ECONNREFUSED {
		s.err += " (no daemon is listening there)"
	}
}

func (s *server) onSilence(sentAt, now instant) {
	s.backoff.arm(now)
	limit := downAfter
	if s.replies == 0 {
		limit = firstDownAfter
	}
	if s.hasError(now) || sentAt-limit >= s.silentSince {
		s.onFailure(s.silence(now), now)
	}
}

func (s *server) onFailure(trouble string, now instant) {
	if s.trouble == "" {
		s.link.report(ServerDown, s, s.name+" is down: "+trouble)
	}
	s.trouble, s.failedAt = trouble, now
}

func (s *server) onIDs(now instant) {
	s.drainingUntil = longAgo
	if s.trouble != "" && now >= s.failedAt+upAfter {
		s.trouble = ""
		s.link.report(ServerUp, s, s.name+" is up again")
	}
}
