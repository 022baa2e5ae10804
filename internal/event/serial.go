package event

import "sync"

// Serial returns f with its Emit safe to call from many goroutines at once, as
// the core does. f itself then gets one event at a time.
func Serial(f Frontend) Frontend { return &serial{Frontend: f} }

type serial struct {
	Frontend
	mu sync.Mutex
}

func (s *serial) Emit(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Frontend.Emit(e)
}
