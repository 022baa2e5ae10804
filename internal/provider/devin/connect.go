package devin

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	protobuf "github.com/aperturerobotics/protobuf-go-lite"

	"hx/internal/base/httpx"
	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

// This file is the two kinds of Connect call that Devin needs. connect-go would
// bring protobuf's reflection, which costs every session over 1 MB of memory.

const (
	maxFrame    = 64 << 20
	callTimeout = 30 * time.Second

	frameGzipped, frameLast = 1, 2
)

// A streamError is a failure that the service reports in a stream's last frame.
type streamError struct{ Code, Message string }

func (e *streamError) Error() string { return e.Code + ": " + e.Message }

var errTooLarge = &llm.Error{Message: "Devin sent a message that is larger than the limit of " + text.Bytes(maxFrame)}

func post(ctx context.Context, address string, header http.Header, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	req.Header.Set("Connect-Protocol-Version", "1")
	resp, err := httpx.Client().Do(req)
	if err != nil {
		return nil, httpx.Explain(err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, httpx.Refusal(resp)
	}
	// A page from a proxy or a captive portal would pass for a huge frame.
	if kind := resp.Header.Get("Content-Type"); !strings.HasPrefix(kind, header.Get("Content-Type")) {
		resp.Body.Close()
		return nil, fmt.Errorf("the answer is of type %q", kind)
	}
	return resp.Body, nil
}

func unary(ctx context.Context, address string, request, reply protobuf.Message) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := request.MarshalVT()
	if err != nil {
		return err
	}
	body, err := post(ctx, address, http.Header{"Content-Type": {"application/proto"}}, data)
	if err != nil {
		return err
	}
	defer body.Close()
	// A reply may be gzipped without saying so. No message starts this way.
	if data, err = readAll(body); err == nil && bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		data, err = gunzip(data)
	}
	if err != nil {
		return err
	}
	return reply.UnmarshalVT(data)
}

// openStream sends one gzipped message, and returns the frames of the answer.
func openStream(ctx context.Context, address string, gzipped []byte) (io.ReadCloser, error) {
	frame := binary.BigEndian.AppendUint32([]byte{frameGzipped}, uint32(len(gzipped)))
	return post(ctx, address, http.Header{
		"Content-Type": {"application/connect+proto"}, "Accept-Encoding": {"identity"},
		"Connect-Content-Encoding": {"gzip"}, "Connect-Accept-Encoding": {"gzip"},
	}, append(frame, gzipped...))
}

// receive hands on each message of a stream, and returns how the stream ended.
func receive(stream io.ReadCloser, each func(*devinpb.ChatResponse)) error {
	defer stream.Close()
	for {
		flags, data, err := readFrame(stream)
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if flags&frameLast != 0 {
			// Only a connection that was read to the end can serve the next step.
			defer time.AfterFunc(100*time.Millisecond, func() { stream.Close() }).Stop()
			_, _ = io.Copy(io.Discard, stream) // a failure only costs the connection
			var last struct{ Error *streamError }
			if err := json.Unmarshal(data, &last); err != nil {
				return err
			} else if last.Error != nil {
				return last.Error
			}
			return nil
		}
		message := new(devinpb.ChatResponse)
		if err := message.UnmarshalVT(data); err != nil {
			return err
		}
		each(message)
	}
}

func readFrame(stream io.Reader) (flags byte, data []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(stream, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return 0, nil, errTooLarge
	}
	data = make([]byte, size)
	if _, err = io.ReadFull(stream, data); err == nil && head[0]&frameGzipped != 0 && size > 0 {
		data, err = gunzip(data)
	}
	return head[0], data, err
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readAll(r)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFrame+1))
	if len(data) > maxFrame {
		return nil, errTooLarge
	}
	return data, err
}
