package file

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func numbered(n int) string {
	var s strings.Builder
	for i := range n {
		fmt.Fprintf(&s, "line %d\n", i+1)
	}
	return s.String()
}

func TestReadLooksAlikeInEveryEncoding(t *testing.T) {
	want := having(t, "a\né\n").must("Read", readArgs{FilePath: "f"})
	if !regexp.MustCompile("^1 [0-9a-f]{4}\ta\n2 [0-9a-f]{4}\té$").MatchString(want) {
		t.Errorf("got %q", want)
	}
	for _, content := range []string{"a\r\né\r\n", "a\ré\r", "\ufeffa\né", "\xff\xfea\x00\n\x00\xe9\x00", "\xfe\xff\x00a\x00\n\x00\xe9"} {
		if got := having(t, content).must("Read", readArgs{FilePath: "f"}); got != want {
			t.Errorf("%q reads as %q", content, got)
		}
	}
}

func TestReadWithoutAnchors(t *testing.T) {
	c := having(t, numbered(5))
	c.tools = Tools(Options{})
	want := "     2\tline 2\n     3\tline 3\n[Lines 2-3 of 5. Continue with offset=4.]"
	if got := c.must("Read", readArgs{"f", 2, 2}); got != want {
		t.Errorf("got %q", got)
	}
	if bytes.Contains(c.tools[2].Schema, []byte("hashline")) {
		t.Error("Edit offers anchors")
	}
}

func TestPagesCoverTheFile(t *testing.T) {
	content := numbered(3000) + strings.Repeat(strings.Repeat("\xe9", 900)+"\n", 30)
	c := having(t, content)
	var got strings.Builder
	for offset := 1; offset > 0; {
		page := c.must("Read", readArgs{FilePath: "f", Offset: offset})
		for line := range strings.SplitSeq(page, "\n") {
			if _, text, ok := strings.Cut(line, "\t"); ok {
				got.WriteString(text + "\n")
			}
		}
		_, rest, _ := strings.Cut(page, "offset=")
		if _, err := fmt.Sscanf(rest, "%d", &offset); err != nil {
			break
		}
	}
	if got.String() != string([]rune(content)) {
		t.Errorf("the pages hold %d lines", strings.Count(got.String(), "\n"))
	}
}

func TestReadCutsAHugeLine(t *testing.T) {
	got := having(t, "x"+strings.Repeat("é", 2_500_000)+"\nnext\n").must("Read", readArgs{FilePath: "f"})
	for _, want := range []string{"é… [4998002 more bytes]", "\tnext", "cut -b"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestReadStreamsAHugeFile(t *testing.T) {
	c := converse(t, map[string]string{"log": numbered(20_000)})
	if err := os.Truncate(c.path("log"), maxEdit+1); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := c.must("Read", readArgs{"log", 19_999, 1}) + c.must("Read", readArgs{"log", 20_001, 1})
	runtime.ReadMemStats(&after)
	for _, want := range []string{" 19999\tline 19999\n", "offset=20000", "too large to edit", "more bytes]"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	c.refuses("Read", readArgs{"log", 30_000, 1}, "at line 20001")
	c.refuses("Edit", textArgs{"log", "a", "b", false}, "64 MiB")
}

func TestTooManyLinesForAnchors(t *testing.T) {
	c := converse(t, map[string]string{"f": "a" + strings.Repeat("\n", maxAnchored+1)})
	if got := c.must("Read", readArgs{"f", 1, 1}); !strings.HasPrefix(got, "     1\ta\n") {
		t.Errorf("got %q", got)
	}
	c.refuses("Edit", anchored(lineEdit{Start: "abcd"}), "too many lines for anchors")
	c.must("Edit", replacing("a", "b"))
}

func TestReadImage(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 30, 20))); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"shot.PNG", "no-extension"} {
		result, err := converse(t, map[string]string{name: data.String()}).call("Read", readArgs{FilePath: name})
		if err != nil || len(result.Images) != 1 || result.Text != name+": 30×20 image" {
			t.Errorf("got %q, %v", result.Text, err)
		}
	}
}

func TestReadErrors(t *testing.T) {
	c := converse(t, map[string]string{"f": "a\n", "bin": "\x7fELF\x00", "Main.tsx": "", "dir/x": ""})
	if err := syscall.Mkfifo(c.path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[readArgs]string{
		{"bin", 0, 0}: "binary file", {"pipe", 0, 0}: "is a pipe", {"dir", 0, 0}: "is a directory", {"", 0, 0}: "empty",
		{"main.ts", 0, 0}: "did you mean Main.tsx", {"f", 2, 0}: "past its end", {"f", -1, 0}: "negative",
	} {
		c.refuses("Read", args, want)
	}
	if got := c.must("Read", readArgs{FilePath: "Main.tsx"}); got != "[The file is empty.]" {
		t.Errorf("got %q", got)
	}
}
