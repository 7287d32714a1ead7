// Calls that wait their turn, and what they are told if they fail.

package snowgun

import (
	"fmt"
	"strings"
)

const maxBatch = 65536

// A lastAnswer is how a server last answered a line.
type lastAnswer struct {
	backoff  backoff
	status   string // empty if it has been silent since
	refused  *flight
	triedAt  instant
	maxBatch uint64
}

// A line asks for what its calls lack. A supply's plain line also refills the cache.
type line struct {
	*supply
	calls       []*call
	lastAnswers map[*server]*lastAnswer
	awaited     []*flight
	silences    int

	isUnsuited   bool // to the options, so it asks for nothing ahead
	isRefused    bool // so it asks only for MinHeld, and what calls lack
	limitedUntil instant
}

func (l *line) lastAnswer(of *server) *lastAnswer {
	if l.lastAnswers == nil {
		l.lastAnswers = map[*server]*lastAnswer{}
	}
	if l.lastAnswers[of] == nil {
		l.lastAnswers[of] = &lastAnswer{triedAt: longAgo, maxBatch: maxBatch}
	}
	return l.lastAnswers[of]
}

func (l *line) firstIs(kind callKind) bool { return len(l.calls) > 0 && l.calls[0].kind == kind }

// join puts a call before those that need more: a higher id, or a full cache.
func (l *line) join(c *call) {
	at := len(l.calls)
	l.calls = append(l.calls, c)
	for ; at > 0 && (l.calls[at-1].after > c.after || l.calls[at-1].count == 0 && c.count > 0); at-- {
		l.calls[at] = l.calls[at-1]
	}
	l.calls[at] = c
}

func (l *line) serve(now instant) {
	for l.refuseMisuse(l.record.shape); len(l.calls) > 0; l.refuseMisuse(l.record.shape) {
		var run Run
		if l.firstIs(forWarmth) {
			if l.cache.held < most(l.minHeld, 1) || l.cache.isHeldBack(now) {
				return
			}
		} else if run = l.cache.take(l.calls[0], now); run.Count == 0 {
			return
		}
		l.finish(l.calls[0], run, nil)
		if l.options.NoPrefetch {
			l.cache.clear()
		}
	}
}

// refuseMisuse fails the first calls that do not suit the stream.
func (l *line) refuseMisuse(of *shape) {
	for len(l.calls) > 0 {
		why := l.misuse(of, l.calls[0].kind)
		if why == "" {
			return
		}
		l.fail(l.calls[0], ErrBadRequest, why)
	}
}

func (l *line) finish(c *call, run Run, err error) {
	if c == l.calls[0] {
		l.calls = l.calls[1:]
	} else {
		l.calls, _ = without(l.calls, c)
	}
	c.finished, c.run, c.err = true, run, err
	if c.done != nil {
		close(c.done)
	}
	l.wake()
}

// fail says how each server last answered, unless it is told why.
func (l *line) fail(c *call, cause Cause, why string) *Error {
	if why == "" {
		why = strings.Join(l.troubles(c, cause), "; ")
	}
	err := l.error(cause, why)
	l.link.totals.Failures++
	l.finish(c, Run{}, err)
	return err
}

func (l *line) failAll(cause Cause, why string) {
	for len(l.calls) > 0 {
		l.fail(l.calls[0], cause, why)
	}
}

func (k supplyKey) error(cause Cause, why string) *Error {
	about := fmt.Sprintf("%q", k.record.name)
	if k.tenant != 0 {
		about += fmt.Sprint(" for tenant ", k.tenant)
	}
	return &Error{Cause: cause, message: "no ids from stream " + about + ": " + why}
}

func (l *line) troubles(c *call, cause Cause) (all []string) {
	anySilent := false
	for _, each := range l.link.servers {
		trouble := l.lastAnswer(each).status
		switch {
		case l.record.setAside[each] != "":
			trouble = "set aside: " + l.record.setAside[each]
		case trouble == "too_many":
			trouble += fmt.Sprintf(": it grants at most %d at once", l.lastAnswer(each).maxBatch)
		case trouble == "" || trouble == "ok" && each.isSilent():
			trouble, anySilent = each.silence(clock()), true
		case trouble == "ok" && cause == ErrUnavailable:
			trouble = "no answer in time"
		}
		all = append(all, each.name+": "+explained(trouble))
	}
	switch {
	case cause != ErrBadRequest:
	case c.kind == forHigher && c.after >= l.record.highest:
		all = append(all,
			fmt.Sprint(c.after, " is ahead of the servers' clocks, or is not an id of this stream"))
	case l.tenant != 0:
		all = append(all, "the stream's max_tenants may leave no room for it")
	case l.record.highest != 0:
		all = append(all, "the servers' clocks are behind the last id, as after `snowgun clock accept`",
			"wait until they pass it, or open a new client to start a new order")
	}
	if failure := l.link.keys.failure; anySilent && failure != nil {
		all = append(all, strings.TrimPrefix(failure.Error(), "snowgun: "))
	}
	return all
}

func explained(status string) string {
	if status == "no_lease" {
		return "no_lease (it is up, but not ready: see its /readyz)"
	}
	return status
}

func without[T comparable](all []T, unwanted T) (rest []T, found bool) {
	for at, each := range all {
		if each == unwanted {
			return append(all[:at], all[at+1:]...), true
		}
	}
	return all, false
}
