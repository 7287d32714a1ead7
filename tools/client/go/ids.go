// What a stream's ids are, how they are written, and a tenant's number.

package snowgun

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// Format is a way to write an id.
type Format string

// Plain is a code in its alphabet, or any other id in decimal. The last four formats are of 128
// bits or more, and are made from a Snowflake id.
const (
	Plain   Format = ""
	Decimal Format = "decimal"
	Hex     Format = "hex"
	Base62  Format = "base62"
	UUID7   Format = "uuid7"
	ULID    Format = "ulid"
	TypeID  Format = "typeid"
	KSUID   Format = "ksuid"
)

const (
	workerFirst, counter, code = 3, 4, 5 // kinds of stream
	ksuidEpoch                 = 1_400_000_000
	base32                     = "0123456789abcdefghjkmnpqrstvwxyz"
	base62                     = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

var (
	prefixPattern = regexp.MustCompile(`^[a-z]([a-z_]{0,61}[a-z])?$`)
	uuidPattern   = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// TenantNumber is the number by which servers know a tenant. It is the same in every client.
// Decimal digits are that number, and any other name is hashed.
func TenantNumber(name string) uint64 {
	if number, err := strconv.ParseUint(name, 10, 64); err == nil {
		return number
	}
	if uuidPattern.MatchString(name) {
		name = strings.ToLower(name)
	}
	digest := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(digest[:]) | 1<<63
}

func (f Format) isWide() bool { return f == UUID7 || f == ULID || f == TypeID || f == KSUID }

// lead returns what stands before the id.
func (f Format) lead(prefix string) (string, error) {
	switch {
	case !f.isWide() && f != Plain && f != Decimal && f != Hex && f != Base62:
		return "", fmt.Errorf("snowgun: there is no format %q; use one of %s", string(f),
			"decimal, hex, base62, uuid7, ulid, typeid, ksuid")
	case prefix == "":
		return "", nil
	case !prefixPattern.MatchString(prefix):
		return "", fmt.Errorf("snowgun: %q cannot be a prefix; %s", prefix,
			`use up to 63 of a-z and "_", with a letter at each end`)
	}
	return prefix + "_", nil
}

// A shape is the answer to `describe`. For a code, bits starts with its length and radix.
type shape struct {
	kind            int
	bits            [3]int
	epochMs, tickNs uint64
}

// readShape returns nil if this client cannot use the stream.
func readShape(a answer) *shape {
	field := func(at int) int { return int(a.step >> (8 * at) & 255) }
	s := &shape{kind: field(0), bits: [3]int{field(1), field(2), field(3)}}
	sound := s.kind == counter || s.kind == code && (s.bits[1] == 32 || s.bits[1] == 62)
	if s.isSnowflake() {
		s.epochMs, s.tickNs = a.value, a.granted
		sound = s.kind > 0 && s.bits[0]+s.bits[1]+s.bits[2] <= 64 &&
			most(s.bits[1], s.bits[2]) <= 24 && s.tickNs > 0
	}
	if a.status != "ok" || !sound {
		return nil
	}
	return s
}

func (s *shape) isSnowflake() bool { return s.kind < counter }

func (s *shape) workerOf(id uint64) uint64 {
	below := [...]int{s.bits[2], 0, s.bits[0] + s.bits[2]}[s.kind-1]
	return id >> below & (1<<s.bits[1] - 1)
}

func (s *shape) String() string {
	switch s.kind {
	case counter:
		return "a counter"
	case code:
		return fmt.Sprintf("codes of %d characters in base %d", s.bits[0], s.bits[1])
	}
	return fmt.Sprintf("Snowflake ids of kind %d, with %v bits, a tick of %d ns and the epoch %d",
		s.kind, s.bits, s.tickNs, s.epochMs)
}

// A bitWriter fills bytes from the highest bit down. What it does not reach stays as it was.
type bitWriter struct {
	bytes []byte
	at    int
	uuid  bool // it steps over a UUID's version and variant
}

func (w *bitWriter) put(value uint64, width int) {
	for width--; width >= 0; width-- {
		if w.uuid && w.at == 48 {
			w.at += 4
		} else if w.uuid && w.at == 64 {
			w.at += 2
		}
		shift := 7 - w.at%8
		w.bytes[w.at/8] = w.bytes[w.at/8]&^(1<<shift) | byte(value>>width&1)<<shift
		w.at++
	}
}

// widen writes the id's time, the rest of that time and its other bits over the start of random.
func (s *shape) widen(id uint64, format Format, random [16]byte) ([]byte, error) {
	timeBits, sequenceBits, ownBits := s.bits[0], s.bits[2], s.bits[1]+s.bits[2]
	tick, own := id>>ownBits, id
	if s.kind == workerFirst {
		tick = id >> sequenceBits & (1<<timeBits - 1)
		own = id>>(timeBits+sequenceBits)<<sequenceBits | id&(1<<sequenceBits-1)
	}
	ns, unit := s.epochMs*1e6+tick*s.tickNs, uint64(1e6)
	w := bitWriter{bytes: random[:], uuid: format == UUID7 || format == TypeID}
	if format == KSUID {
		unit, w.bytes = 1e9, append(make([]byte, 4), w.bytes...)
		if (ns/unit-ksuidEpoch)>>32 != 0 {
			return nil, errors.New("snowgun: a KSUID holds only times from 2014 to 2150")
		}
		w.put(ns/unit-ksuidEpoch, 32)
	} else {
		w.put(ns/unit, 48)
	}
	w.put(ns%unit/s.tickNs, bits.Len64((unit-1)/s.tickNs))
	w.put(own, ownBits)
	if w.uuid {
		w.bytes[6], w.bytes[8] = 0x70|w.bytes[6]&0x0f, 0x80|w.bytes[8]&0x3f
	}
	return w.bytes, nil
}

func (s *shape) spell(id uint64, format Format, random func() [16]byte) (string, error) {
	narrow := binary.BigEndian.AppendUint64(nil, id)
	switch {
	case format == Hex:
		return fmt.Sprintf("%x", narrow), nil
	case format == Base62:
		return digits(narrow, base62, 11), nil
	case format == Plain && s.kind == code && s.bits[1] == 62:
		return digits(narrow, base62, s.bits[0]), nil
	case format == Plain && s.kind == code:
		return digits(narrow, base32, s.bits[0]), nil
	case !format.isWide():
		return strconv.FormatUint(id, 10), nil
	}
	b, err := s.widen(id, format, random())
	switch {
	case err != nil:
		return "", err
	case format == KSUID:
		return digits(b, base62, 27), nil
	case format == TypeID:
		return digits(b, base32, 26), nil
	case format == ULID:
		return strings.ToUpper(digits(b, base32, 26)), nil
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
}

func digits(number []byte, alphabet string, length int) string {
	const ofBigInt = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	text := []byte(fmt.Sprintf("%0*s", length, new(big.Int).SetBytes(number).Text(len(alphabet))))
	for at, each := range text {
		text[at] = alphabet[strings.IndexByte(ofBigInt, each)]
	}
	return string(text)
}
