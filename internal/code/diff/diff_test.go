package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestUnified(t *testing.T) {
	for _, c := range []struct {
		before, after []byte
		want          string
	}{
		{[]byte("a\n-- b\nc\n"), []byte("a\n++ b\nc\n"), "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n--- b\n+++ b\n c\n"},
		{nil, []byte("a\r\n"), "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+a\n"},
		{[]byte("a"), nil, "--- a/f\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-a\n"},
		{[]byte("\xff\xfea\x00"), []byte("\xff\xfeb\x00"), "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+b\n"},
		{[]byte("a\x00"), []byte("b"), "Binary files a/f and b/f differ\n"},
	} {
		f := Compute("f", c.before, c.after)
		if got := f.Unified(); got != c.want || f.Added > 1 || f.Removed > 1 {
			t.Errorf("%q to %q gave +%d -%d:\n%s", c.before, c.after, f.Added, f.Removed, got)
		}
	}
}

func join(lines []string) []byte { return []byte(strings.Join(append(slices.Clone(lines), ""), "\n")) }

func TestHunksTurnBeforeIntoAfter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		variety := 1 << random.IntN(12)
		some := func(n int) (lines []string) {
			for range random.IntN(n) {
				lines = append(lines, strings.Repeat(fmt.Sprint(random.IntN(variety)), random.IntN(9)))
			}
			return lines
		}
		before := some(600)
		after := slices.Clone(before)
		for range random.IntN(1 << random.IntN(8)) {
			at := random.IntN(len(after) + 1)
			after = slices.Replace(after, at, min(at+random.IntN(3), len(after)), some(3)...)
		}

		f := Compute("f", join(before), join(after))
		var got []string
		at := 0
		for _, h := range f.Hunks {
			got, at = append(got, before[at:h.Old-1]...), h.Old-1
			if h.New != len(got)+1 || at > 0 && h.Lines[contextLines-1][0] != ' ' {
				t.Fatalf("a hunk is misplaced or lacks context: %+v", h)
			}
			for _, line := range h.Lines {
				if line[0] != '+' {
					if at++; before[at-1] != line[1:] {
						t.Fatalf("line %d is %q, not %q", at, before[at-1], line)
					}
				}
				if line[0] != '-' {
					got = append(got, line[1:])
				}
			}
		}
		if !slices.Equal(append(got, before[at:]...), after) || f.Added-f.Removed != len(after)-len(before) {
			t.Fatalf("the hunks of %q to %q are wrong:\n%s", before, after, f.Unified())
		}
	}
}

func TestLargeFiles(t *testing.T) {
	lines := make([]string, 100_000)
	for i := range lines {
		lines[i] = fmt.Sprint("line ", i)
	}
	before := join(lines)
	for _, every := range []int{70_000, 20, 1} {
		after, changed := slices.Clone(lines), 0
		for i := every - 1; i < len(after); i += every {
			after[i], changed = after[i]+"!", changed+1
		}
		if f := Compute("f", before, join(after)); f.Added != changed || f.Removed != changed {
			t.Errorf("%d changed lines gave +%d -%d", changed, f.Added, f.Removed)
		}
	}
}

func TestHugeLineShowsWhatChanged(t *testing.T) {
	side := strings.Repeat("é", 1<<20)
	got := Compute("f", []byte(side+"\n"+side+"old"+side), []byte(side+"\n"+side+"new"+side)).Unified()
	if len(got) > 2000 || !strings.Contains(got, "éoldé") || !strings.Contains(got, "énewé") {
		t.Errorf("got %d bytes: %.2000s", len(got), got)
	}
}
