package text

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the limit on a settings, skill or instruction file.
const MaxFile = 1 << 20

// ErrTooLarge is wrapped by the error for input that is past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// ReadFile reads a regular file of at most [MaxFile] bytes as [Read] does.
func ReadFile(path string) (string, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	s, err := Read(f, MaxFile)
	if errors.Is(err, ErrTooLarge) {
		return "", fmt.Errorf("%s is %w", path, err)
	}
	return strings.ReplaceAll(s, "\r\n", "\n"), err
}

// Read reads at most limit bytes of UTF-8, or of UTF-16 with a byte order mark.
func Read(r io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("%w of %s", ErrTooLarge, Bytes(int64(limit)))
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(data), err
}

// ReadLine reads into buf a line of at most limit bytes, with its ending. Unlike
// a [bufio.Scanner] it does not search a long line again after each read.
func ReadLine(r *bufio.Reader, buf []byte, limit int) ([]byte, error) {
	for line := buf[:0]; ; {
		piece, err := r.ReadSlice('\n')
		if len(line)+len(piece) > limit {
			return nil, ErrTooLarge
		}
		if line = append(line, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
