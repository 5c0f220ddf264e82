package worker

import (
	"slices"
	"strings"
	"testing"
)

func FuzzMaskIgnoresWhereWritesAreCut(f *testing.F) {
	for size := range uint8(6) {
		f.Add("a secret, a sesecret, and a secr", "secret", "cre", size)
		f.Add("aaabaabaaa", "aab", "aa", size)
		f.Add("key\nof lines\nkey\nof", "key\nof lines", "s\n", size)
	}
	f.Fuzz(func(t *testing.T, text, long, short string, size uint8) {
		if short == "" || len(long) <= len(short) {
			long, short = short+"--", short+"-"
		}
		m := newMask([]string{short, long})
		var got []byte
		for part := range slices.Chunk([]byte(text), int(size)+1) {
			got = append(got, m.pass(part, false)...)
		}
		got = append(got, m.pass(nil, true)...)
		if want := strings.ReplaceAll(strings.ReplaceAll(text, long, "xxxxx"), short, "xxxxx"); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
