package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

const (
	logName   = "transcript.jsonl"
	batchSize = 64 << 10
)

// ErrLocked means that another hx has the session open.
var ErrLocked = errors.New("is open in another hx: close it there, or go on in a copy with --fork")

// A log appends records to a transcript, whose lock it holds.
type log struct {
	file *os.File
	lock *flock.Flock
	// torn means that the file may end in the middle of a line.
	torn bool
}

type line struct {
	Kind string `json:"kind"`
	Data record `json:"data"`
}

func openLog(dir string) (*log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, logName))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	} else if !locked {
		return nil, fmt.Errorf("session %s %w", filepath.Base(dir), ErrLocked)
	}
	f, err := os.OpenFile(lock.Path(), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	l := &log{file: f, lock: lock}
	if size, _ := f.Seek(0, io.SeekEnd); size > 0 {
		var last [1]byte
		_, err := f.ReadAt(last[:], size-1)
		l.torn = err != nil || last[0] != '\n'
	}
	return l, nil
}

// append writes the records whole or not at all.
func (l *log) append(records ...record) error {
	var buf bytes.Buffer
	if l.torn {
		buf.WriteByte('\n')
	}
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	for _, r := range records {
		if err := enc.Encode(line{r.kind(), r}); err != nil {
			return err
		}
	}
	n, err := l.file.Write(buf.Bytes())
	if err == nil {
		l.torn = false
		return nil
	}
	if end, seekErr := l.file.Seek(0, io.SeekEnd); seekErr != nil || l.file.Truncate(end-int64(n)) != nil {
		l.torn = true
	}
	return err
}

func (l *log) close() error { return errors.Join(l.file.Close(), l.lock.Close()) }

// readLog folds the records in r. It skips lines that it cannot read, such as
// the half of one that a crash left.
func readLog(r io.Reader) (*state, error) {
	// Decoding is most of a resume, so batches of lines are decoded side by side.
	batches := make(chan chan []record, runtime.GOMAXPROCS(0))
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, batchSize), math.MaxInt)
	lines.Split(wholeLines)
	go func() {
		defer close(batches)
		for lines.Scan() {
			data, decoded := bytes.Clone(lines.Bytes()), make(chan []record, 1)
			batches <- decoded
			go func() { decoded <- decodeLines(data) }()
		}
	}()

	s := newState()
	for decoded := range batches {
		for _, rec := range <-decoded {
			rec.apply(s)
		}
	}
	return s, lines.Err()
}

// A log of longLog bytes takes long enough to read that its end is shown first.
const longLog, tailSize = 4 << 20, 256 << 10

// Tail returns the last entries of the session in dir without reading the rest,
// or nothing if the whole is quick to read.
func Tail(dir string) []*Entry {
	f, err := os.Open(filepath.Join(dir, logName))
	if err != nil {
		return nil // opening the session will say why
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size < longLog {
		return nil
	}
	s, err := readLog(io.NewSectionReader(f, size-tailSize, tailSize))
	if err != nil || s.past != nil { // what a rewind cut cannot be told from here
		return nil
	}
	return s.entries
}

// wholeLines is a [bufio.SplitFunc] that takes all the lines that have been read.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func decodeLines(data []byte) (records []record) {
	for line := range bytes.Lines(data) {
		if rec := decodeLine(line); rec != nil {
			records = append(records, rec)
		}
	}
	return records
}

// decodeLine peeks at the kind, which both programs write first, so that the
// data is decoded once and straight into its type.
func decodeLine(data []byte) record {
	fields := bytes.SplitN(data, []byte(`"`), 5)
	if len(fields) < 5 || string(fields[1]) != "kind" {
		return nil
	}
	l := line{Data: newRecord(string(fields[3]))}
	if l.Data == nil {
		return nil
	}
	// A field of an unexpected type is left empty; the rest of the record holds.
	err := json.Unmarshal(data, &l)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return nil
	}
	return l.Data
}
