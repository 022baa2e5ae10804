package devintest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
	"hx/internal/provider/fake"
)

func unframe(header http.Header, body []byte) (*devinpb.ChatRequest, error) {
	if header.Get("Content-Type") != "application/connect+proto" || header.Get("Connect-Content-Encoding") != "gzip" ||
		len(body) < 5 || body[0] != flagGzip || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
		return nil, errors.New("the request must be one gzipped frame")
	}
	r, err := gzip.NewReader(bytes.NewReader(body[5:]))
	if err != nil {
		return nil, err
	}
	if body, err = io.ReadAll(r); err != nil {
		return nil, err
	}
	chat := &devinpb.ChatRequest{}
	return chat, chat.UnmarshalVT(body)
}

// translate puts a request in the terms that scripts know.
func translate(chat *devinpb.ChatRequest) *fake.Request {
	r := &fake.Request{Model: chat.ModelUid, System: chat.System, MaxTokens: int(chat.Sampling.GetMaxTokens())}
	r.Body = marshal(&devinpb.ChatRequest{CascadeId: chat.CascadeId, ModelUid: chat.ModelUid, System: chat.System, Tools: chat.Tools})
	r.Effort = strings.TrimPrefix(chat.ModelUid, "swe-2-")
	for _, tool := range chat.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for i, p := range chat.History {
		r.Body = append(r.Body, marshal(p)...)
		if p.Source != devinpb.Source_SOURCE_TOOL || i == 0 || chat.History[i-1].Source != p.Source {
			r.Messages = append(r.Messages, fake.Message{Role: llm.User})
		}
		m := &r.Messages[len(r.Messages)-1]
		m.Images += len(p.Images)
		if p.Source == devinpb.Source_SOURCE_TOOL {
			m.Results = append(m.Results, fake.Result{CallID: p.CallId, Text: p.Text, IsError: p.IsError})
			continue
		}
		if m.Text, m.Reasoning = p.Text, p.Thinking; p.Source == devinpb.Source_SOURCE_ASSISTANT {
			m.Role = llm.Assistant
		}
		for _, call := range p.Calls {
			m.Calls = append(m.Calls, fake.Call{ID: call.Id, Name: call.Name, Args: call.Arguments})
		}
	}
	return r
}

func check(chat *devinpb.ChatRequest) error {
	switch {
	case chat.ModelUid == "" || chat.ModelUid == "swe-2":
		return fmt.Errorf("%q is not a model's uid", chat.ModelUid)
	case chat.RequestType != 5 || chat.PlannerMode != 1 || chat.ToolChoice.GetOption() != "auto" || chat.Sampling.GetMaxTokens() == 0:
		return errors.New("the request's fixed fields are wrong")
	case uuid.Validate(chat.CascadeId) != nil || uuid.Validate(chat.ExecutionId) != nil:
		return errors.New("ids must be UUIDs")
	case chat.AssignmentJwt != "" && chat.AssignmentJwt != chat.CascadeId+chat.ModelUid:
		return errors.New("the assignment is for another cascade or model")
	}
	for _, tool := range chat.Tools {
		if !json.Valid([]byte(tool.Schema)) || strings.Contains(chat.ModelUid, "gemini") && strings.Contains(tool.Schema, `"type":[`) {
			return fmt.Errorf("the schema of %s is invalid", tool.Name)
		}
	}
	var open []string
	seen := map[string]bool{}
	for i, p := range chat.History {
		if p.Source == devinpb.Source_SOURCE_TOOL {
			if len(open) == 0 || open[0] != p.CallId {
				return fmt.Errorf("entry %d is a result with no call", i)
			}
			open = open[1:]
		} else if len(open) > 0 {
			return fmt.Errorf("call %s has no result", open[0])
		}
		if err := checkEntry(p, chat.ModelUid); err != nil || seen[p.Id] {
			return fmt.Errorf("entry %d is repeated or invalid: %w", i, err)
		}
		seen[p.Id] = true
		for _, call := range p.Calls {
			open = append(open, call.Id)
		}
	}
	return nil
}

func checkEntry(p *devinpb.Prompt, uid string) error {
	id, bot := strings.CutPrefix(p.Id, "bot-")
	switch {
	case uuid.Validate(id) != nil || bot != (p.Source == devinpb.Source_SOURCE_ASSISTANT):
		return errors.New("bad id")
	case p.Signature != "" && (p.Signature != sign(uid, p.Thinking) || p.SignatureType != "sealed"):
		return errors.New("bad signature")
	case slices.ContainsFunc(p.Calls, func(c *devinpb.Call) bool { return c.Id == "" || !json.Valid([]byte(c.Arguments)) }):
		return errors.New("bad call")
	}
	for _, image := range p.Images {
		if _, err := base64.StdEncoding.DecodeString(image.Base64); err != nil || !strings.HasPrefix(image.MediaType, "image/") {
			return errors.New("bad image")
		}
	}
	return nil
}

// sign ties thinking to the model that did it, at any effort.
func sign(uid, thinking string) string {
	model := strings.TrimSuffix(strings.TrimSuffix(uid, "-low"), "-high")
	return uuid.NewSHA1(uuid.Nil, []byte(model+thinking)).String()
}
