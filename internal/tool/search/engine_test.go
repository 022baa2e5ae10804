package search

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// generate returns a random pattern built from atoms.
func generate(random *rand.Rand, atoms []string, depth int) string {
	sub := func() string { return generate(random, atoms, depth-1) }
	if depth == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	switch random.IntN(8) {
	case 0, 1:
		return "(" + sub() + "|" + sub() + ")"
	case 2:
		return "(?:" + sub() + ")" + []string{"*", "+", "?", "{2}", "{1,3}"}[random.IntN(5)] + sub()
	case 3:
		return sub()
	case 4:
		return sub() + ".*" + sub()
	}
	return sub() + sub()
}

// compare checks a scan, through a buffer of the given size, against regexp.
func compare(t *testing.T, expr, content string, fold bool, context, buffer int) {
	t.Helper()
	p, err := compile(expr, fold)
	if err != nil {
		return
	}
	re := regexp.MustCompile(map[bool]string{true: "(?i)"}[fold] + widenClasses(expr))
	var lines []string
	for l := range strings.Lines(content) {
		if l, ok := strings.CutSuffix(l, "\r\n"); ok && !p.keepCR {
			lines = append(lines, l)
			continue
		}
		lines = append(lines, strings.TrimSuffix(l, "\n"))
	}
	var want, got []string
	for i, l := range lines {
		if slices.ContainsFunc(lines[max(i-context, 0):min(i+context+1, len(lines))], re.MatchString) {
			want = append(want, fmt.Sprint(i+1, re.MatchString(l)))
		}
	}
	s := newScanner(p, context, false)
	s.buf, s.maxBuffer = s.buf[:buffer/2], buffer
	f, err := s.scan(t.Context(), strings.NewReader(content), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range f.lines {
		got = append(got, fmt.Sprint(l.number, l.match))
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Fatalf("%q (fold %v, context %d, buffer %d) in %q (-want +got):\n%s", expr, fold, context, buffer, content, d)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	atoms := []string{"a", "b", "ab", "abba", "Bask", "ask ab", "É", "éa", ".", "[ab]", "[^a]", `\w`, `\S`, `[\W]`, "^", "$", " ", "(?i:sk)", "a?"}
	pieces := []string{"a", "b", "A", "ab", "ba", "ask", "ſ", "\u212a", "k", "é", "É", " ", "\xff", "\n", "\n", "\r\n"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 600 {
		content := []byte("x")
		for range random.IntN(150) {
			content = append(content, pieces[random.IntN(len(pieces))]...)
		}
		compare(t, generate(random, atoms, random.IntN(3)), string(content), random.IntN(3) == 0, random.IntN(3), 8<<random.IntN(7))
	}
}

func TestStateCacheOverflows(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	content := make([]byte, 20_000)
	for i := range content {
		content[i] = "ab"[random.IntN(2)]
		if i%500 == 499 {
			content[i] = '\n'
		}
	}
	compare(t, "a[ab]{14}$", string(content), false, 0, 256)
}

func TestRequiredLiterals(t *testing.T) {
	for expr, want := range map[string]string{
		`func \w+Handler\(`: "Handler(",
		`TODO|FIXME`:        "TODO FIXME",
		`colou?r`:           "colour color",
		`Read(File|Dir)\b`:  "ReadFile ReadDir",
		`(?i)mutex`:         "MUTEX",
		`(abc)+\d|xyz.*`:    "abc xyz",
		`abc|\d`:            "",
		`(abc)*`:            "",
	} {
		p, err := compile(expr, false)
		if err != nil {
			t.Fatal(err)
		}
		if (p.sieve == nil) != (want == "") {
			t.Errorf("%s: has a sieve: %v", expr, p.sieve != nil)
		}
		for word := range strings.FieldsSeq(want) {
			if p.sieve.index([]byte("some "+word)) < 0 || p.sieve.index([]byte("some "+word[1:])) >= 0 {
				t.Errorf("%s: the sieve does not look for exactly %s", expr, word)
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`[]\w[:alpha:]]+\Q\d\E|\d{2}$`, "ab\\d\r\n12\n", true)
	f.Add(`^(foo|fob)a?r`, "foor\nfobar", false)
	f.Fuzz(func(t *testing.T, expr, content string, fold bool) {
		// Package regexp knows only ASCII word boundaries.
		if !strings.Contains(strings.ToLower(expr), `\b`) && !strings.Contains(content, "\x00") {
			compare(t, expr, "x\n"+content, fold, 1, 16)
		}
	})
}
