package httpx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"hx/internal/base/text"
)

const maxReply = 64 << 20

// A StatusError is an answer whose status is not a success.
type StatusError struct {
	Status int
	Header http.Header
	// Code and Message come from a JSON body, and may be empty.
	Code, Message string
}

func (e *StatusError) Error() string {
	reason := cmp.Or(e.Message, e.Code, http.StatusText(e.Status))
	return fmt.Sprintf("%s (HTTP %d)", text.Brief(reason, 300), e.Status)
}

// Post sends body, as a form if it is [url.Values] and otherwise as JSON, and
// decodes the JSON answer into reply. A refusal is a [*StatusError].
func Post(ctx context.Context, address string, header http.Header, body, reply any) error {
	mediaType := "application/json"
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if form, ok := body.(url.Values); ok {
		mediaType, data = "application/x-www-form-urlencoded", []byte(form.Encode())
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return Explain(err)
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", mediaType)
	req.Header.Set("Accept", "application/json")
	resp, err := Client().Do(req)
	if err != nil {
		return Explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return Refusal(resp)
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(reply); err != nil {
		return fmt.Errorf("read the answer of %s: %w", req.URL.Host, err)
	}
	return nil
}

// Refusal reads the reason from the body of a failed response.
func Refusal(resp *http.Response) *StatusError {
	var body any
	_ = json.NewDecoder(io.LimitReader(resp.Body, text.MaxFile)).Decode(&body) // a proxy's page leaves only the status
	return &StatusError{
		Status:  resp.StatusCode,
		Header:  resp.Header,
		Code:    find(body, "code", "error"),
		Message: find(body, "error_description", "message", "msg", "detail", "error"),
	}
}

// find returns the first string that is reached by following any of keys.
// Each service nests its reason for a refusal differently.
func find(value any, keys ...string) string {
	switch v := value.(type) {
	case string:
		return v
	case []any:
		if len(v) > 0 {
			return find(v[0], keys...)
		}
	case map[string]any:
		for _, key := range keys {
			if s := find(v[key], keys...); s != "" {
				return s
			}
		}
	}
	return ""
}
