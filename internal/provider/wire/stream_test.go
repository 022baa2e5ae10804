package wire

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"hx/internal/llm"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	s := &Stream{endpoint: &Endpoint{Name: "Test"}, body: &tap{}}
	s.lines = bufio.NewReaderSize(io.MultiReader(strings.NewReader("data: "), endless{}), 16<<20)
	if s.Next(new(any)) {
		t.Fatal("got an event")
	}
	if err := s.Broken(); !llm.IsKind(err, llm.Rejected) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}
