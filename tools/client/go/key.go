// The key, and the file that it is read from again when it is replaced.

package snowgun

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

type key struct {
	number uint64
	secret [16]byte
}

// Servers may get a new key before the file does or after, so the one that it replaced is kept.
type keys struct {
	current, old *key
	path         string // empty if there is no file to watch
	failure      error  // of the last look at it
}

// openKeys gives no key for an empty path. A pipe can be read only once, and is not watched.
func openKeys(path string) (k *keys, err error) {
	if k = new(keys); path == "" {
		return k, nil
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		k.path, _ = filepath.Abs(path)
	}
	k.current, err = readKey(path)
	return k, err
}

// look needs no lock, and may block.
func (k *keys) look() (*key, error) {
	if info, err := os.Stat(k.path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("snowgun: the key %s is no longer a regular file", k.path)
	}
	return readKey(k.path)
}

// update takes the result of a look, and says whether the key has changed.
func (k *keys) update(found *key, failure error) bool {
	if k.failure = failure; failure != nil || *found == *k.current {
		return false
	}
	k.current, k.old = found, k.current
	return true
}

func readKey(path string) (*key, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("snowgun: cannot read the key: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && runtime.GOOS != "windows" && info.Mode()&0o006 != 0 {
		return nil, fmt.Errorf("snowgun: the key %s is open to every user; run: chmod o-rw %[1]s", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, 256))
	if err != nil {
		return nil, fmt.Errorf("snowgun: cannot read the key: %w", err)
	}
	// Without these bytes, UTF-16 and a byte order mark leave plain ASCII.
	plain := strings.NewReplacer("\x00", "", "\xef\xbb\xbf", "", "\xfe", "", "\xff", "")
	if words := strings.Fields(plain.Replace(string(text))); len(words) == 2 {
		number, numberErr := strconv.ParseUint(words[0], 10, 32)
		secret, secretErr := hex.DecodeString(words[1])
		if numberErr == nil && secretErr == nil && len(secret) == 16 {
			return &key{number, *(*[16]byte)(secret)}, nil
		}
	}
	return nil, fmt.Errorf(
		"snowgun: %s: a key is one line: its number, a space and 32 hexadecimal digits", path)
}
