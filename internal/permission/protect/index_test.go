package protect

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hx/internal/base/gitdir"
)

func TestSubmodulesInEveryFormOfIndex(t *testing.T) {
	long := strings.Repeat("d", 200) + "/" + strings.Repeat("e", 200)
	for _, hash := range []string{"sha1", "sha256"} {
		for _, form := range []string{"--index-version 2", "--index-version 4", "--split-index", "--index-version 4 --split-index"} {
			t.Run(hash+form, func(t *testing.T) {
				t.Parallel()
				dir, _ := script(t, `export GIT_DEFAULT_HASH=`+hash+`; repo app; cd app
					mkdir -p `+long+`; touch `+long+`/file new; repo `+long+`/sub; repo lib
					git add -N new; git add d* lib; git update-index `+form)
				got := submodules(gitdir.Of(filepath.Join(dir, "app")))
				if want := []string{long + "/sub", "lib"}; !slices.Equal(got, want) {
					t.Errorf("got %q", got)
				}
			})
		}
	}
}

func FuzzIndexEntries(f *testing.F) {
	for _, version := range []string{"\x02", "\x04"} {
		f.Add([]byte("DIRC\x00\x00\x00" + version + "\x00\x00\x00\x02" + strings.Repeat(strings.Repeat("\x00", 61)+"\x01\x00a\x00", 2)))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		for _, name := range indexEntries(index, 20) {
			if len(name) > len(index) {
				t.Fatalf("a name of %d bytes from an index of %d", len(name), len(index))
			}
		}
	})
}
