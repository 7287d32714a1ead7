// How a record keeps confirming that the ids held are still good.

package snowgun

import (
	"sync/atomic"
	"time"
)

const (
	// However long MaxAge is, a check comes at least this often.
	longestUnchecked = time.Second
	checkPause       = 100 * time.Millisecond
	checkSteps       = 3
)

// An origin is a cluster at one revision. `snowgun advance` makes it obsolete, and its ids with it.
type origin struct {
	trustedUntil atomic.Int64 // all that callers read

	revision uint64
	server   *server
	obsolete bool
	// When the request that last confirmed it was sent, and the last one of a check in vain.
	confirmedAt, unansweredAt instant
	askedAt                   []instant // the steps of a check
	nextStepAt                instant
}

func (o *origin) checkedAt() instant { return most(o.confirmedAt, o.unansweredAt) }

func (o *origin) isTrusted(now instant) bool { return now < instant(o.trustedUntil.Load()) }

// isCutOff says whether a call should not count on a check.
func (r *record) isCutOff(o *origin) bool { return r.cutOff || o.server.isSilent() }

func (r *record) wake(supplies map[*supply]bool) {
	for each := range supplies {
		each.wake()
	}
}

func (r *record) setUser(s *supply, inUse bool) {
	if !inUse {
		delete(r.users, s)
		return
	}
	if r.users[s] = true; len(r.users) == 1 {
		r.link.agenda.wake(&r.task)
	}
}

func (r *record) addOrigin(cluster, revision uint64, f *flight) {
	r.origins[cluster] = &origin{revision: revision, server: f.server, confirmedAt: f.sentAt}
	r.endCheck(r.origins[cluster], never)
}

func (r *record) dropOrigin(cluster uint64) {
	r.origins[cluster].obsolete = true
	r.origins[cluster].trustedUntil.Store(int64(longAgo))
	delete(r.origins, cluster)
	r.wake(r.users)
}

func (r *record) confirm(cluster, revision uint64, f *flight) {
	r.heardAt, r.cutOff = most(r.heardAt, f.sentAt), false
	switch o := r.origins[cluster]; {
	// Revisions have no order, so only the times of the requests say which is out of date.
	case o == nil || f.sentAt < o.confirmedAt:
	case o.revision != revision:
		r.dropOrigin(cluster)
		r.addOrigin(cluster, revision, f)
	default:
		o.server, o.confirmedAt = f.server, f.sentAt
		r.endCheck(o, never)
	}
}

// endCheck tells callers how long the origin is good for, and sets when the next check begins.
func (r *record) endCheck(o *origin, nextBy instant) {
	maxAge := r.link.options.MaxAge
	if !o.isTrusted(clock()) || r.cutOff {
		r.wake(r.waiting)
	}
	// Over a long link a check takes longer, and a longer MaxAge must allow for that.
	unchecked := longestUnchecked + checkSteps*most(o.server.patience()-checkPause, 0)
	o.trustedUntil.Store(int64(least(o.confirmedAt+maxAge, o.checkedAt()+unchecked)))
	o.askedAt, o.nextStepAt = nil, least(o.checkedAt()+least(maxAge, longestUnchecked)/2, nextBy)
	r.link.agenda.runBy(&r.task, o.nextStepAt)
}

// check confirms the origins. It returns when it is next due.
func (r *record) check(now instant) instant {
	due := never
	for cluster, each := range r.origins {
		// Snowflake ids are usually too old before they need a check.
		if len(r.users) == 0 || r.shape.isSnowflake() && r.link.options.MaxAge <= longestUnchecked {
			each.askedAt = nil
			continue
		}
		if now >= each.nextStepAt {
			r.step(cluster, each, now)
		}
		due = least(due, each.nextStepAt)
	}
	return due
}

// step asks the origin's server, and then all of them. One whose pause has not ended is known to
// be silent, and so counts as asked.
func (r *record) step(cluster uint64, o *origin, now instant) {
	switch steps := len(o.askedAt); {
	case steps < checkSteps:
		pause := checkPause
		for _, each := range r.link.servers {
			if steps > 0 || each == o.server {
				pause = most(pause, each.patience())
				r.askOrigin(each, o, now)
			}
		}
		o.askedAt, o.nextStepAt = append(o.askedAt, now), now+pause
	case r.heardAt >= o.askedAt[0]: // by another cluster, so nothing can confirm these ids
		r.dropOrigin(cluster)
	default:
		o.unansweredAt, r.cutOff = o.askedAt[steps-1], true
		// If steps were left out, a real one must follow as soon as the pause allows.
		if pauseEnds := o.server.backoff.until; pauseEnds > o.unansweredAt+checkPause {
			r.endCheck(o, pauseEnds)
		} else {
			r.endCheck(o, never)
		}
	}
}

func (r *record) askOrigin(of *server, o *origin, now instant) {
	// Silence lengthens the trust up to MaxAge, so until then it must be recent.
	isUrgent := now < o.confirmedAt+r.link.options.MaxAge && now >= of.lastSentAt+checkPause/2
	if isUrgent || now >= of.backoff.until {
		onReply := func(f *flight, answers []answer, _ instant) { r.readOrigin(f, answers) }
		// A check has no `describe`, which a server counts as a request.
		r.link.send(r.crc, &flight{server: of, questions: head[:1], sentAt: now, onReply: onReply})
	}
}
