// What a supply makes of a reply.

package snowgun

import "time"

// A reload can raise `max_batch` or `max`, and no reply says that it has.
const limitsLast = 5 * time.Second

// These are the refusals that waiting will not mend.
var finalCauses = map[string]Cause{
	"unknown_stream": ErrUnknownStream,
	"exhausted":      ErrExhausted,
	"bad_request":    ErrBadRequest,
	"bad_version":    ErrBadRequest,
	"forbidden":      ErrForbidden,
}

func (s *supply) onReply(f *flight, answers []answer, now instant) {
	if f == s.awaited {
		s.awaited = nil
	}
	var runs []Run
	firstTake := f.firstTake()
	for at := firstTake; at < len(answers); at++ {
		s.silences = 0
		run := Run{answers[at].value, answers[at].granted, answers[at].step}
		if answers[at].status == "ok" && run.Count > 0 && run.Count <= f.questions[at].wanted &&
			run.Step > 0 && run.At(run.Count-1) >= run.First {
			runs = append(runs, run)
		}
	}
	switch own, verdict := s.lastAnswer(f.server), s.record.read(f, answers); {
	case verdict == "undecided":
	case verdict == "set_aside":
		own.status, own.backoff = "", backoff{until: now + time.Second}
	case verdict != "ok":
		s.onRefusal(f.server, answer{status: verdict}, 0, now)
	case len(runs) > 0:
		own.status, own.backoff = "ok", backoff{}
		s.hold(f, answers[0].granted, runs, now)
	case f.hasTakes():
		s.onRefusal(f.server, answers[firstTake], f.questions[firstTake].wanted, now)
	}
}

func (s *supply) hold(f *flight, revision uint64, runs []Run, now instant) {
	if now >= s.limitedUntil {
		s.onlyForCalls, s.lastAnswer(f.server).maxBatch = false, maxBatch
	}
	// Without prefetching, a call gets only ids that were asked for after it began.
	if s.options.NoPrefetch && (len(s.calls) == 0 || f.sentAt < s.calls[0].beganAt) {
		return
	}
	from := s.record.use(f, revision)
	if from == nil {
		return
	}
	s.link.onIDs(f.server, now)
	expiry := never
	if s.record.shape.isSnowflake() {
		expiry = f.sentAt + s.options.MaxAge
	}
	for _, run := range runs {
		if s.options.Ordered {
			if run.First <= s.highest { // it was overtaken by a later reply
				continue
			}
			s.highest = run.At(run.Count - 1)
		}
		s.cache.add(held{run, from, expiry})
	}
	s.serve(now)
}

func (s *supply) onRefusal(from *server, a answer, asked uint64, now instant) {
	own, block := s.lastAnswer(from), uint64(0)
	if len(s.calls) > 0 && s.calls[0].whole {
		block = s.calls[0].count
	}
	own.status = a.status
	switch cause, final := finalCauses[a.status]; {
	case a.status == "busy":
		own.backoff = backoff{until: now + time.Duration(least(a.value, 1e6))*time.Microsecond}
	case a.status == "too_many" && a.value > 0 && a.value < asked:
		own.maxBatch, s.limitedUntil = a.value, now+limitsLast
		if block > a.value {
			s.finish(Run{}, s.error(ErrTooMany, ""))
		}
	case a.status == "exhausted" && asked > most(block, 1):
		// A counter's last values can still be had, a few at a time.
		own.maxBatch, s.limitedUntil, s.onlyForCalls = asked/2, now+limitsLast, true
	case final:
		own.backoff.fail(now)
		// One server may lack a stream that the others have, as while it is being rolled out.
		for _, each := range s.link.servers {
			vote := s.lastAnswer(each)
			stale := len(s.calls) > 0 && vote.triedAt < s.calls[0].beganAt
			if each.address.IsValid() && (stale || finalCauses[vote.status] == "") {
				return
			}
		}
		s.onlyForCalls = true
		if block > 0 {
			s.finish(Run{}, s.error(cause, ""))
		} else {
			s.failAll(cause, "")
		}
	default:
		own.backoff.fail(now)
		from.onFailure(a.status, now)
		if a.status == "draining" { // long enough for `snowgun drain --wait` to see us gone
			own.backoff = backoff{until: now + jitter(10*time.Second)}
		}
	}
}
