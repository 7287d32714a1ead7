// Keeps one stream or tenant supplied: what to ask of which server, and when.

package snowgun

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxBatch           = 65536
	silencesForATenant = 4
)

// A call is a caller's wish. Once it has its result, done is closed, if the caller has made it.
type call struct {
	count       uint64
	whole, wide bool // wide: the id is for a 128-bit format
	beganAt     instant
	finished    bool
	run         Run
	err         error
	done        chan struct{}
}

// A lastAnswer is how a server last answered this supply.
type lastAnswer struct {
	backoff  backoff
	status   string // empty if it has been silent since
	triedAt  instant
	maxBatch uint64
}

type supply struct {
	window atomic.Pointer[window]

	record       *record
	tenant       uint64
	link         *link
	options      *Options
	calls        []*call
	cache        cache
	lastAnswers  map[*server]*lastAnswer
	awaited      *flight
	silences     int
	highest      uint64
	onlyForCalls bool

	retryAt, limitedUntil instant
}

func (s *supply) lastAnswer(of *server) *lastAnswer {
	if s.lastAnswers[of] == nil {
		s.lastAnswers[of] = &lastAnswer{triedAt: longAgo, maxBatch: maxBatch}
	}
	return s.lastAnswers[of]
}

// pump serves calls, and asks for what is lacking. It returns when it is next due.
func (s *supply) pump(now instant) instant {
	s.serve(now)
	for {
		if f := s.awaited; f != nil {
			if now < s.retryAt && !f.failed {
				return s.retryAt
			}
			f.server.onSilence(f.sentAt, now)
			s.lastAnswer(f.server).status = ""
			// Slow questions have used up nothing, so they do not shrink the first take.
			if f.hasTakes() || s.cache.hasHadIDs {
				s.silences++
			}
			s.awaited = nil
		}
		if s.wanted(s.record.shape, now) == 0 {
			if staleAt := s.cache.staleAt(); staleAt > now && !s.options.NoPrefetch {
				return staleAt
			}
			return never
		}
		next, at := s.nextServer(now)
		if at > now {
			return at
		}
		s.ask(next, now)
	}
}

func (s *supply) serve(now instant) {
	if w := s.window.Load(); w != nil && (len(s.calls) > 0 || w.origin.obsolete || now >= w.until) {
		s.closeWindow()
	}
	if len(s.calls) == 0 && s.options.NoPrefetch {
		s.cache.clear()
	}
	s.cache.age(now)
	single := false
	for !s.refuseMisuse(s.record.shape) {
		first := s.calls[0]
		run, ok := s.cache.take(first.count, first.whole, now)
		if !ok {
			return
		}
		s.link.totals.IDs += run.Count
		s.finish(run.Run, nil)
		single = first.count == 1
		if s.options.NoPrefetch {
			s.cache.clear()
		}
	}
	if single {
		s.openWindow(now)
	}
}

func (s *supply) openWindow(now instant) {
	size := s.cache.target(s.record.shape.isSnowflake()) / 32
	if size == 0 {
		return
	}
	if run, ok := s.cache.take(size, false, now); ok {
		s.link.totals.IDs += run.Count
		s.window.Store(&window{held: run, until: run.usableUntil(), offset: s.link.wallOffset})
	}
}

func (s *supply) closeWindow() {
	if w := s.window.Swap(nil); w != nil {
		if rest := w.close(); rest.Count > 0 {
			s.link.totals.IDs -= rest.Count
			s.cache.putBack(rest)
		}
	}
}

func (s *supply) finish(run Run, err error) {
	first := s.calls[0]
	s.calls = s.calls[1:]
	first.finished, first.run, first.err = true, run, err
	if err != nil {
		s.link.totals.Failures++
	}
	if first.done != nil {
		close(first.done)
	}
}

// refuseMisuse fails the first calls that do not suit the stream. It says whether that leaves none.
func (s *supply) refuseMisuse(of *shape) bool {
	for len(s.calls) > 0 && of != nil {
		var why string
		switch {
		case s.tenant != 0 && of.kind != counter:
			why = "only a counter has tenants"
		case s.options.Ordered && of.kind >= workerFirst:
			why = "only Snowflake ids that start with their time can be ordered"
		case s.calls[0].whole && of.kind != counter:
			why = "only a counter gives whole blocks"
		case s.calls[0].wide && !of.isSnowflake():
			why = "a 128-bit id is made from a Snowflake id, and this stream has none"
		default:
			return false
		}
		s.finish(Run{}, s.error(ErrBadRequest, why))
	}
	return len(s.calls) == 0
}

func (s *supply) failAll(cause Cause, why string) {
	for len(s.calls) > 0 {
		s.finish(Run{}, s.error(cause, why))
	}
}

// error says how each server last answered, unless it is told why.
func (s *supply) error(cause Cause, why string) *Error {
	if why == "" {
		why = strings.Join(s.troubles(cause), "; ")
	}
	about := fmt.Sprintf("%q", s.record.name)
	if s.tenant != 0 {
		about += fmt.Sprint(" for tenant ", s.tenant)
	}
	return &Error{Cause: cause, message: "no ids from stream " + about + ": " + why}
}

func (s *supply) troubles(cause Cause) (all []string) {
	for _, each := range s.link.servers {
		trouble := s.lastAnswer(each).status
		switch {
		case s.record.setAside[each] != "":
			trouble = "set aside: " + s.record.setAside[each]
		case trouble == "too_many":
			trouble += fmt.Sprintf(": it grants at most %d at once", s.lastAnswer(each).maxBatch)
		case trouble == "ok" && cause == ErrUnavailable:
			trouble = "no answer in time"
		case trouble == "":
			trouble = each.silence()
		}
		all = append(all, each.name+": "+trouble)
	}
	if cause == ErrBadRequest && s.tenant != 0 {
		all = append(all, "the stream's max_tenants may leave no room for it")
	} else if cause == ErrBadRequest && s.highest != 0 {
		all = append(all, "the servers' clocks are behind the last id, as after `snowgun clock accept`",
			"wait until they pass it, or open a new client to start a new order")
	}
	return all
}

func (s *supply) wanted(of *shape, now instant) (need uint64) {
	// Ids that only await their check need no others to be taken. If no server answers it, the call
	// asks for one more: a refusal then says why, and a grant confirms them all.
	if len(s.calls) > 0 && !s.cache.isHeldBack(now) {
		need = s.calls[0].count
	} else if len(s.calls) > 0 && s.record.cutOff {
		need = 1
	}
	// Tenants are many, so they do not all keep asking through an outage.
	if s.tenant != 0 && s.silences >= silencesForATenant {
		return need
	}
	// A supply that has never had ids asks only while a call waits.
	if of == nil || need == 0 && !s.cache.hasHadIDs || s.options.NoPrefetch || s.onlyForCalls {
		return need
	}
	shortfall := s.cache.shortfall(of.isSnowflake(), now)
	// A first call for one id fills the cache too, since the first refill is the slowest.
	if need == 1 && !s.cache.hasHadIDs {
		return need + shortfall
	}
	return most(need, shortfall)
}

// nextServer is the first that is not being avoided; or else the one that can be tried soonest.
func (s *supply) nextServer(now instant) (best *server, bestAt instant) {
	longestPause := time.Second
	if len(s.calls) > 0 {
		longestPause = 50 * time.Millisecond
	}
	for _, each := range s.link.servers {
		own := s.lastAnswer(each)
		until := most(each.backoff.until, own.backoff.until)
		if until <= now {
			return each, now
		}
		if at := least(until, own.triedAt+longestPause); best == nil || at < bestAt {
			best, bestAt = each, at
		}
	}
	return best, bestAt
}

func (s *supply) ask(to *server, now instant) {
	of, questions := s.record.questionsFor(to)
	patience := to.patience()
	if of != nil {
		if len(s.calls) > 0 && s.refuseMisuse(of) {
			return
		}
		// Each retry to a lone server that was only slow leaves a gap, which a counter shows.
		if len(s.link.servers) == 1 && !of.isSnowflake() {
			patience = most(patience, 200*time.Millisecond)
		}
		questions = s.takes(of, s.lastAnswer(to).maxBatch, now)
	}
	s.lastAnswer(to).triedAt = now
	s.awaited = &flight{server: to, questions: questions, sentAt: now, onReply: s.onReply}
	s.retryAt = now + least(patience, s.options.Deadline/4)
	s.record.send(s.awaited, of)
}

func (s *supply) takes(of *shape, size uint64, now instant) (questions []question) {
	argument := s.tenant
	if s.options.Ordered {
		argument = s.highest
	}
	if len(s.calls) > 0 && s.calls[0].whole && !s.cache.isHeldBack(now) {
		return []question{{opTake, argument, s.calls[0].count}}
	}
	s.cache.retarget(of.isSnowflake(), now)
	left := s.wanted(of, now)
	// A slow server grants every attempt. Halved, all the retries take less than the first did.
	if !of.isSnowflake() {
		left >>= s.silences
	}
	if of.kind == code {
		size = 1
	}
	for left = most(left, 1); left > 0 && len(questions) < room; left -= least(size, left) {
		questions = append(questions, question{opTake, argument, least(size, left)})
	}
	return questions
}
