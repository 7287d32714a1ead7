package snowgun

import (
	"syscall"
	"testing"
	"time"
)

const ms = time.Millisecond

func serverWith(k *keys) *server {
	l := &link{options: &Options{Deadline: 5 * time.Second}, keys: k}
	l.setNames([]name{{host: "nowhere", port: 1}})
	return l.servers[0]
}

func TestAnErrorOutlastsARetryButNotThreeSecondsOrAReply(t *testing.T) {
	s := serverWith(new(keys))
	s.onError(syscall.ECONNREFUSED, 0)
	s.onRequest(50 * ms)
	expect(t, s.silence(2999*ms), syscall.ECONNREFUSED.Error()+" (no daemon is listening there)")
	expect(t, s.silence(3000*ms), "no answer (it is down, wants a key, or refuses this address)")
	s.onReply(&flight{}, 60*ms)
	expect(t, s.silence(70*ms), "no answer any more (it is down, cut off, or now wants a key)")
}

func TestASteadyLongLinkHasAQuarterOfItsRoundTripToSpare(t *testing.T) {
	s := serverWith(new(keys))
	for replies := 0; replies < 50; replies++ {
		s.onReply(&flight{}, 800*ms)
		expect(t, s.patience(), "1s")
	}
}

func TestEachSilenceSwitchesKeysAndTheNewOneIsTriedAgain(t *testing.T) {
	s := serverWith(&keys{current: &key{number: 2}, old: &key{number: 1}})
	for _, each := range []struct {
		at       instant
		key      string
		answered bool
	}{
		{0, "2", false}, {1 * ms, "2", false}, {100 * ms, "1", false}, {200 * ms, "2", false},
		{300 * ms, "1", true}, {10_299 * ms, "1", true}, {10_300 * ms, "2", true},
	} {
		f := &flight{sentAt: each.at, key: s.onRequest(each.at)}
		if expect(t, f.key.number, each.key); each.answered {
			s.onReply(f, each.at+ms)
		}
	}
}
