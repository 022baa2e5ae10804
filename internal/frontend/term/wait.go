package term

import "time"

// A wait is a timer whose end arrives among the events.
type wait struct {
	timer        *time.Timer
	began, until time.Time
}

func (w *wait) start(t *Terminal, d time.Duration) {
	w.cancel()
	w.began = time.Now()
	w.until = w.began.Add(d)
	w.timer = time.AfterFunc(d, func() { t.send(expired{w}) })
}

func (w *wait) running() bool { return w.timer != nil }

// over reports whether the wait has run out. An expired event can be left from
// before the wait was cancelled or started again.
func (w *wait) over() bool { return w.running() && !time.Now().Before(w.until) }

func (w *wait) cancel() {
	if w.running() {
		w.timer.Stop()
		w.timer = nil
	}
}
