// What a line asks of which server, and when.

package snowgun

import "time"

const (
	mostAwaited = 16
	// A waiting call tries a failing server this often, whatever its pause.
	pauseInNeed = 50 * time.Millisecond
	// The calls further back are asked for when these have been served.
	mostCallsCounted = 512
)

// ask sends what can be sent now. It returns when it is next due.
func (l *line) ask(now instant) instant {
	for {
		lateAt := l.writeOffIfLate(now)
		if len(l.calls) == 0 && !l.refills() {
			return lateAt
		}
		to, at := l.nextServer(now)
		if l.freeSlots(to) == 0 || l.wanted(l.record.shape, to, now) == 0 {
			return lateAt
		}
		if at > now {
			return least(at, lateAt)
		}
		if !l.send(to, now) {
			return lateAt
		}
	}
}

// writeOffIfLate counts all the awaited datagrams as one silence, once one of them is late.
func (l *line) writeOffIfLate(now instant) (lateAt instant) {
	lateAt = never
	for _, f := range l.awaited {
		if lateAt = least(lateAt, f.lateAt); now >= lateAt {
			f.server.onSilence(f.sentAt, now)
			l.lastAnswer(f.server).status = ""
			// Slow questions have used up nothing, so they do not shrink the first take.
			if f.asked() > 0 || l.cache.hasHadIDs {
				l.silences++
			}
			l.awaited = nil
			return never
		}
	}
	return lateAt
}

// refills says whether it asks for more than its calls need.
func (l *line) refills() bool {
	return l == &l.plain && l.inUse && !l.options.NoPrefetch && !l.isUnsuited &&
		(l.minHeld > 0 || !l.isRefused && (l.cache.hasHadIDs || len(l.calls) > 0))
}

// nextServer is the first that is not being avoided; or else the one that can be tried soonest.
func (l *line) nextServer(now instant) (best *server, bestAt instant) {
	for _, each := range l.link.servers {
		own := l.lastAnswer(each)
		at := most(each.backoff.until, own.backoff.until)
		if most(at, each.drainingUntil) <= now {
			return each, now
		}
		at = most(at, least(each.drainingUntil, each.triedAt+time.Second))
		if len(l.calls) > 0 {
			at = least(at, own.triedAt+pauseInNeed)
		}
		if best == nil || at < bestAt {
			best, bestAt = each, at
		}
	}
	return best, bestAt
}

// freeSlots is how many more datagrams may be sent to that server.
func (l *line) freeSlots(to *server) int {
	if l.silences > 0 || l.options.NoPrefetch || l == &l.high || l.firstIs(forBlock) {
		return most(1-len(l.awaited), 0)
	}
	status := l.lastAnswer(to).status
	isFailing := to.isSilent() || status != "ok" && status != ""
	for _, f := range l.awaited {
		if f.server == to && isFailing || f.asked() == 0 {
			return 0
		}
	}
	if isFailing {
		return least(mostAwaited-len(l.awaited), 1)
	}
	return mostAwaited - len(l.awaited)
}

// batch is how many ids one message may ask for.
func (l *line) batch(of *shape, to *server) uint64 {
	if of.kind == code {
		return 1
	}
	return l.lastAnswer(to).maxBatch
}

// need is what the waiting calls can use. A call takes one run, which one datagram must bring.
func (l *line) need(of *shape, to *server) (need uint64) {
	longestRun := l.batch(of, to) * uint64(room)
	if of.kind == code {
		longestRun = 1
	}
	for at, each := range l.calls {
		if each.kind == forBlock || at == mostCallsCounted || at == 1 && l.options.NoPrefetch {
			break
		}
		need += least(each.count, longestRun)
	}
	return need
}

// wanted is how many ids to ask for now.
func (l *line) wanted(of *shape, to *server, now instant) uint64 {
	if of == nil {
		return 1
	}
	base, kept := l.demand.base(of, &l.cache), l.minHeld
	switch isHeldBack := len(l.calls) > 0 && l.cache.isHeldBack(now); {
	case l == &l.high && l.options.NoPrefetch:
		return 1
	case l == &l.high: // the ids before it will be dropped
		return kept + base
	// Ids that only await their check need no others to be taken. If no server answers it, the call
	// asks for one more: a refusal then says why, and a grant confirms them all.
	case isHeldBack && len(l.awaited) == 0 && l.record.isCutOff(l.cache.windows[0].origin):
		return 1
	case isHeldBack:
		return 0
	case l.firstIs(forBlock):
		return l.calls[0].count
	}

	need := l.need(of, to)
	if !l.refills() {
		base, kept = 0, 0
	} else if l.isRefused {
		base = 0
	} else if need == 1 && !l.cache.hasHadIDs {
		base = most(base, 1) // for the second call, since the first refill is the slowest
	}
	if len(l.calls) > 0 && l.calls[len(l.calls)-1].kind == forWarmth {
		kept = most(l.minHeld, 1)
	}
	have, _ := l.fresh(now)
	for _, f := range l.awaited {
		have += f.asked()
	}
	if have*4 >= (need+kept)*4+base*3 {
		return 0
	}
	shortfall := need + kept + base - have
	switch {
	// A slow server grants every attempt. Halved, all the retries take less than the first did.
	case l.silences > 0 && !of.isSnowflake():
		return most(least(shortfall, most(base, need))>>(l.silences+1), 1)
	case of.kind == code && have*2 >= (need+kept)*2+base: // there is time to fill each datagram
		return shortfall - shortfall%uint64(room)
	}
	return shortfall
}

// send says whether it sent anything.
func (l *line) send(to *server, now instant) bool {
	of, questions := l.record.questionsFor(to)
	if of == nil {
		l.launch(to, questions, nil, now)
		return true
	}
	l.refuseMisuse(of)
	l.isUnsuited = l.misuse(of, forIDs) != ""
	if len(l.calls) == 0 && !l.refills() {
		return false
	}
	l.demand.sample(of, l.cache.used, l.link.roundTrip(), now)
	left, size, argument := l.wanted(of, to, now), l.batch(of, to), most(l.tenant, l.record.highest)
	if l.firstIs(forBlock) {
		size = left
	} else if l.firstIs(forHigher) {
		argument = most(argument, l.calls[0].after)
	}
	slots := l.freeSlots(to)
	sends := slots > 0 && left > 0
	for ; slots > 0 && left > 0; slots-- {
		var takes []question
		for ; left > 0 && len(takes) < room; left -= least(size, left) {
			takes = append(takes, question{opTake, argument, least(size, left)})
		}
		l.launch(to, takes, of, now)
	}
	return sends
}

func (l *line) launch(to *server, questions []question, of *shape, now instant) {
	patience := to.patience()
	// Each retry to a lone server that was only slow leaves a gap, which a counter shows.
	if of != nil && !of.isSnowflake() && len(l.link.servers) == 1 {
		patience = most(patience, least(200*time.Millisecond, l.options.Deadline/4))
	}
	f := &flight{server: to, questions: questions, sentAt: now, lateAt: now + patience,
		awaitedBy: &l.task, onReply: l.onReply}
	if l.firstIs(forHigher) {
		f.after = l.calls[0].after
	}
	l.lastAnswer(to).triedAt, to.triedAt = now, now
	l.awaited = append(l.awaited, f)
	l.record.send(f, of)
}
