package term

// An Event is something that the terminal or its user did: one of the types in
// this file.
type Event interface{ event() }

// A Key is one key press.
type Key struct {
	// Name is the key with its modifiers, such as "a", "ctrl+x" or "shift+tab".
	Name string
	// Text is what the key types, if anything.
	Text string
}

// Paste is pasted text, with "\n" for every line ending.
type Paste struct {
	Text string
	// TooLarge means that the paste was longer than [MaxPaste] and was dropped.
	TooLarge bool
}

// Wheel is a turn of the mouse wheel: -1 for up, 1 for down.
type Wheel int

// Background tells the terminal's colour, which is asked whenever it is taken over.
// It arrives even if the terminal says nothing, and again if the real answer was late.
type Background struct{ Light bool }

// Resize asks for a new frame: the window has settled at a new size, or the
// process has come back from being stopped.
type Resize struct {
	// Spilled is the first rows of the last frame's live ones, if the resize has
	// pushed them into the scrollback, where they stay.
	Spilled []string
}

// Hangup means that the terminal is gone.
type Hangup struct{}

// These are handled by [Terminal.Handle], and go no further.
type (
	focus      bool
	position   Point
	attributes struct{} // the answer to the last of the start-up queries
	winch      struct{}
	stop       struct{}
	resumed    struct{}
	expired    struct{ wait *wait }
)

func (Key) event()        {}
func (Paste) event()      {}
func (Wheel) event()      {}
func (Background) event() {}
func (Resize) event()     {}
func (Hangup) event()     {}
func (focus) event()      {}
func (position) event()   {}
func (attributes) event() {}
func (winch) event()      {}
func (stop) event()       {}
func (resumed) event()    {}
func (expired) event()    {}
