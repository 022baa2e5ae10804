package wire

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hx/internal/llm"
)

func TestAKeepAliveIsASignOfLife(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, ": still here\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	endpoint := &Endpoint{
		Base:       &url.URL{Scheme: "http", Host: server.Listener.Addr().String()},
		Credential: func(context.Context, string) (Credential, error) { return Credential{}, nil },
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var first llm.Delta
	s, err := endpoint.Stream(ctx, "messages", nil, Body{[]byte("{}")}, func(d llm.Delta) {
		first = cmp.Or(first, d)
		cancel()
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if s.Next(new(any)) || first != llm.TextDelta("") {
		t.Errorf("got the delta %#v, want an empty one and no event", first)
	}
}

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

// A trickle is a server that sends a byte every 2 ms.
type trickle struct {
	start      time.Time
	sent, size int
}

func (r *trickle) Read(p []byte) (int, error) {
	const pace = 2 * time.Millisecond
	if r.sent == r.size {
		return 0, io.EOF
	}
	time.Sleep(time.Duration(r.sent+1)*pace - time.Since(r.start))
	n := min(int(time.Since(r.start)/pace), r.size, r.sent+len(p)) - r.sent
	r.sent += n
	return n, nil
}

func TestOnlyALongReplyIsLeftToGather(t *testing.T) {
	for size, mostReads := range map[int]int{eagerWaits: eagerWaits + 1, 5000: 700} {
		synctest.Test(t, func(t *testing.T) {
			start, reads := time.Now(), 0
			n, err := io.Copy(io.Discard, &tap{ReadCloser: io.NopCloser(&trickle{start: start, size: size}), emit: func(llm.Delta) { reads++ }})
			late := time.Since(start) - time.Duration(size)*2*time.Millisecond
			if err != nil || int(n) != size || reads > mostReads || late > gatherTime || size <= eagerWaits && late > 0 {
				t.Errorf("%d of %d bytes came in %d reads, %v late: %v", n, size, reads, late, err)
			}
		})
	}
}
