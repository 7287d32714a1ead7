package snowgun

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

type vector map[string]string

// vectors are those of one kind in docs/protocol.md.
func vectors(t *testing.T, kind string) (all []vector) {
	page, err := os.ReadFile("../../../docs/protocol.md")
	_, block, _ := strings.Cut(string(page), "## Test vectors")
	for _, line := range strings.Split(strings.ReplaceAll(block, "\n  ", ""), "\n") {
		if strings.HasPrefix(line, kind+" ") {
			fields := vector{}
			for _, word := range strings.Fields(line)[1:] {
				name, value, _ := strings.Cut(word, "=")
				fields[name] = value
			}
			all = append(all, fields)
		}
	}
	if len(all) < 2 {
		t.Fatal("too few vectors", err)
	}
	return all
}

func numbers(text string) (all []uint64) {
	for _, word := range strings.Split(text, ":") {
		value, _ := strconv.ParseUint(word, 10, 64)
		all = append(all, value)
	}
	return all
}

func (v vector) key() *key {
	if v["key"] == "" {
		return nil
	}
	secret, _ := hex.DecodeString(strings.Split(v["key"], ":")[1])
	return &key{numbers(v["key"])[0], *(*[16]byte)(secret)}
}

func expect(t *testing.T, got any, wanted string) {
	t.Helper()
	if fmt.Sprint(got) != wanted {
		t.Errorf("got %v, wanted %s", got, wanted)
	}
}

func TestNames(t *testing.T) {
	for _, v := range vectors(t, "crc") {
		expect(t, crc32c([]byte(v["name"])), v["value"])
	}
	for _, v := range vectors(t, "tenant") {
		expect(t, TenantNumber(v["name"]), v["number"])
	}
}

func TestRequests(t *testing.T) {
	for _, v := range vectors(t, "request") {
		var questions []question
		for _, each := range strings.Split(v["messages"], ",") {
			n := numbers(each)
			questions = append(questions, question{byte(n[0]), n[2], n[1]})
		}
		got := writeRequest(questions, crc32c([]byte(v["stream"])), numbers(v["tag"])[0], v.key())
		expect(t, hex.EncodeToString(got), v["bytes"])
	}
}

func TestRepliesAndEveryDamagedBit(t *testing.T) {
	for _, v := range vectors(t, "reply") {
		datagram, _ := hex.DecodeString(v["bytes"])
		read := func() []answer {
			return readReply(datagram, len(datagram)/messageSize, numbers(v["tag"])[0], v.key())
		}
		var texts []string
		for _, a := range read() {
			texts = append(texts, fmt.Sprintf("%s:%d:%d:%d", a.status, a.granted, a.value, a.step))
		}
		expect(t, strings.Join(texts, ","), v["messages"])
		for bit := 0; bit < 8*len(datagram); bit++ {
			datagram[bit/8] ^= 1 << (bit % 8)
			expect(t, len(read()), "0")
			datagram[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestSpellings(t *testing.T) {
	ones := func() (random [16]byte) {
		copy(random[:], bytes.Repeat([]byte{255}, 16))
		return random
	}
	for _, v := range vectors(t, "id") {
		n := numbers(v["describe"])
		format := Format(strings.TrimPrefix(v["format"], "code"))
		text, _ := readShape(answer{"ok", n[0], n[1], n[2]}).spell(numbers(v["id"])[0], format, ones)
		expect(t, text, v["text"])
	}
}
