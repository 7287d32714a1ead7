// What a line makes of a reply.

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

func (l *line) onReply(f *flight, answers []answer, now instant) {
	if l.isEvicted {
		return
	}
	l.wake()
	var onTime bool
	if l.awaited, onTime = without(l.awaited, f); onTime {
		l.silences = 0
	}
	var runs []Run
	firstTake := f.firstTake()
	for at := firstTake; at < len(answers); at++ {
		run := Run{answers[at].value, answers[at].granted, answers[at].step}
		if answers[at].status == "ok" && run.Count > 0 && run.Step > 0 &&
			run.Count <= f.questions[at].wanted && run.At(run.Count-1) >= run.First {
			runs = append(runs, run)
		}
	}
	switch own, verdict := l.lastAnswer(f.server), l.record.read(f, answers); {
	case verdict == "undecided":
	case verdict == "set_aside":
		own.status, own.backoff = "", backoff{until: now + time.Second}
	case verdict != "ok":
		l.onRefusal(f, answer{status: verdict}, 0, now)
	case len(runs) > 0:
		own.status, own.backoff = "ok", backoff{}
		l.hold(f, answers[0].granted, runs, now)
	case firstTake < len(answers):
		l.onRefusal(f, answers[firstTake], f.questions[firstTake].wanted, now)
	}
}

func (l *line) hold(f *flight, revision uint64, runs []Run, now instant) {
	if now >= l.limitedUntil {
		l.isRefused, l.lastAnswer(f.server).maxBatch = false, maxBatch
	}
	// Without prefetching, a call gets only ids that were asked for after it began.
	if l.options.NoPrefetch && (len(l.calls) == 0 || f.sentAt < l.calls[0].beganAt) {
		return
	}
	from := l.record.use(f, revision)
	if from == nil {
		return
	}
	l.link.onIDs(f.server, now)
	expiry := never
	if l.record.shape.isSnowflake() {
		expiry = f.sentAt + l.options.MaxAge
	}
	for _, run := range runs {
		if l.options.Ordered {
			if run.First <= l.record.highest { // it was overtaken by a later reply
				continue
			}
			l.record.highest = run.At(run.Count - 1)
		}
		l.cache.add(run, l.record.shape.kind == code, from, expiry)
	}
	l.cache.settle(now)
	l.serve(now)
}

func (l *line) onRefusal(f *flight, a answer, asked uint64, now instant) {
	own, block := l.lastAnswer(f.server), uint64(0)
	if l.firstIs(forBlock) {
		block = l.calls[0].count
	}
	own.status, own.refused = a.status, f
	switch cause, final := finalCauses[a.status]; {
	case a.status == "busy":
		own.backoff = backoff{until: now + time.Duration(least(a.value, 1e6))*time.Microsecond}
	case a.status == "too_many" && a.value > 0 && a.value < asked:
		own.maxBatch, l.limitedUntil = a.value, now+limitsLast
		if block > a.value {
			l.fail(l.calls[0], ErrTooMany, "")
		}
	case a.status == "exhausted" && asked > most(block, 1):
		// A counter's last values can still be had, a few at a time.
		own.maxBatch, l.limitedUntil, l.isRefused = asked/2, now+limitsLast, true
	case final:
		if own.backoff.fail(now); !l.allRefuse() {
			return
		}
		if l.isRefused = true; block > 0 || l.firstIs(forHigher) {
			l.fail(l.calls[0], cause, "")
		} else {
			l.failAll(cause, "")
		}
	default:
		own.backoff.fail(now)
		f.server.onFailure(explained(a.status), now)
		if a.status == "draining" { // long enough for `snowgun drain --wait` to see us gone
			f.server.drainingUntil = now + jitter(10*time.Second)
		}
	}
}

// allRefuse is needed since one server may lack a stream, as while it is being rolled out.
func (l *line) allRefuse() bool {
	for _, each := range l.link.servers {
		vote := l.lastAnswer(each)
		if each.address.IsValid() && (finalCauses[vote.status] == "" || !l.stillApplies(vote.refused)) {
			return false
		}
	}
	return true
}

// stillApplies says whether the first call would have been refused as that request was.
func (l *line) stillApplies(refused *flight) bool {
	return len(l.calls) == 0 ||
		refused.sentAt >= l.calls[0].beganAt && refused.after <= l.calls[0].after
}
