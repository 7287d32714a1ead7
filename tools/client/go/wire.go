// The bytes of the protocol: messages, their CRC, and the trailer that signs a datagram.

package snowgun

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"strings"
)

const (
	opTake, opDescribe, opIdentify = 1, 2, 3
	messageSize, maxMessages       = 32, 32
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	statuses   = strings.Fields(`ok busy no_lease clock_fault draining unknown_stream too_many
		exhausted bad_request bad_version forbidden`)
)

type question struct {
	operation        byte
	argument, wanted uint64
}

type answer struct {
	status               string
	granted, value, step uint64
}

func crc32c(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func randomBytes() (random [16]byte) {
	if _, err := rand.Read(random[:]); err != nil {
		panic("snowgun: the system has no random numbers: " + err.Error())
	}
	return random
}

// siphash is SipHash-2-4 of whole 8-byte words, which is all that a datagram has.
func siphash(secret, data []byte) uint64 {
	low, high := le.Uint64(secret), le.Uint64(secret[8:])
	a, b := low^0x736f6d6570736575, high^0x646f72616e646f6d
	c, d := low^0x6c7967656e657261, high^0x7465646279746573
	rounds := func(count int) {
		for ; count > 0; count-- {
			a, c = a+b, c+d
			b, d = bits.RotateLeft64(b, 13)^a, bits.RotateLeft64(d, 16)^c
			a, c = bits.RotateLeft64(a, 32)+d, c+b
			b, d = bits.RotateLeft64(b, 17)^c, bits.RotateLeft64(d, 21)^a
			c = bits.RotateLeft64(c, 32)
		}
	}
	absorb := func(word uint64) {
		d ^= word
		rounds(2)
		a ^= word
	}
	for at := 0; at < len(data); at += 8 {
		absorb(le.Uint64(data[at:]))
	}
	absorb(uint64(len(data)) << 56)
	c ^= 255
	rounds(4)
	return a ^ b ^ c ^ d
}

// sign leaves the messages as they are if there is no key.
func (k *key) sign(messages []byte) []byte {
	if k == nil {
		return messages
	}
	head := le.AppendUint64(messages[:len(messages):len(messages)], k.number)
	return le.AppendUint64(head, siphash(k.secret[:], head))
}

// writeRequest gives the messages tags that count up from tag.
func writeRequest(questions []question, stream uint32, tag uint64, k *key) []byte {
	var out []byte
	for at, each := range questions {
		out = append(out, 'S', 'G', 1, each.operation)
		out = le.AppendUint32(out, uint32(each.wanted))
		out = le.AppendUint64(out, tag+uint64(at))
		out = le.AppendUint64(out, each.argument)
		out = le.AppendUint32(out, stream)
		out = le.AppendUint32(out, crc32c(out[at*messageSize:]))
	}
	return k.sign(out)
}

// readReply returns nil unless the datagram is the whole, undamaged reply to those messages.
func readReply(datagram []byte, messages int, tag uint64, k *key) []answer {
	size := messages * messageSize
	if len(datagram) < size || subtle.ConstantTimeCompare(datagram, k.sign(datagram[:size])) == 0 {
		return nil
	}
	answers := make([]answer, messages)
	for at := range answers {
		m := datagram[at*messageSize:]
		if string(m[:2]) != "SG" || m[3] < 0x80 || le.Uint64(m[8:]) != tag+uint64(at) ||
			le.Uint32(m[28:]) != crc32c(m[:28]) {
			return nil
		}
		status := "unknown_status"
		if code := int(m[3] - 0x80); code < len(statuses) {
			status = statuses[code]
		}
		answers[at] = answer{
			status, uint64(le.Uint32(m[4:])), le.Uint64(m[16:]), uint64(le.Uint32(m[24:])),
		}
	}
	return answers
}
