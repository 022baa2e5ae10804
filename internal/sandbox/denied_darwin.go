package sandbox

// denied holds the globs of the deny rules. Seatbelt matches them itself.
type denied struct{ globs []string }

type match struct{ path, anchor string }

func newDenied(globs, _ []string) *denied { return &denied{globs} }

func (*denied) matches() []match { return nil }

func (*denied) close() {}
